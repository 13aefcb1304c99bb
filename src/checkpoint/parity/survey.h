// What a job has left of one run of protect, and its repair.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "search.h"

namespace sheaf::checkpoint {

constexpr unsigned kLost = SHEAF_MPI_DATA_LOST | SHEAF_MPI_PARITY_LOST;
constexpr unsigned kMoved = SHEAF_MPI_DATA_MOVED | SHEAF_MPI_PARITY_MOVED;

class Survey {
 public:
  // Collective.
  Survey(Comm job, Candidates data, Candidates parities, const sheaf_mpi_params_t& params,
         Scope scope);

  const Comm& job() const { return job_; }
  // This rank's, even if it comes from another member. There is one unless its group is lost.
  const std::optional<Header>& header() const { return best_.header; }
  const Located& located() const { return best_.located; }
  const std::vector<uint8_t>& conditions() const { return best_.conditions; }
  uint8_t own_condition() const { return best_.conditions[job_.rank()]; }
  // Those whose condition has any of the bits.
  std::vector<int> ranks_with(unsigned bits) const { return best_.ranks_with(bits); }
  bool is_recoverable() const { return best_.is_recoverable(); }
  // Whether another run could be restored too, which only the clocks put before this one.
  bool has_rival() const { return has_rival_; }
  // After a search: of the worst group, as the ranks are placed now.
  size_t max_on_one_node() const { return max_on_one_node_; }
  size_t nodes_survived() const { return nodes_survived_; }
  // Throws unless everything is sound and in place.
  void judge() const;

  // A repair is these collective steps, and then the commit of each parity that they have written.
  // `fetch` writes what has moved, and reads it back.
  void fetch(Stream& data, Stream& parity) const;
  // Optional. Returns the start of this rank's lost data, and writes to no stream.
  std::string peek(Stream& data, Stream& parity, size_t bytes) const;
  // Writes what is lost.
  void rebuild(Stream& data, Stream& parity) const;

 private:
  // The state of one run.
  struct Assessment {
    std::vector<int> ranks_with(unsigned bits) const;
    bool has(unsigned bits) const { return !ranks_with(bits).empty(); }
    bool is_recoverable() const { return !has(SHEAF_MPI_GROUP_LOST); }

    Comm group;
    std::optional<Header> header;
    Located located;
    std::vector<uint8_t> conditions;
  };

  void choose_run(Scope scope);
  Assessment assess(uint64_t run, Scope scope) const;
  void explain_mismatches();
  void measure_spread(const char* node);
  std::string name_parts(unsigned data_bits, unsigned parity_bits) const;

  Comm job_;
  Progress progress_;
  std::optional<Holdings> holdings_;
  Assessment best_;
  bool has_rival_ = false;
  size_t max_on_one_node_ = 0;
  size_t nodes_survived_ = 0;
  std::string hint_;      // why some rank's parity was passed over
  std::string why_none_;  // if no run was found at all
};

}  // namespace sheaf::checkpoint
