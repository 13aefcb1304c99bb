// What a job has left of one run of protect, and its repair.
#pragma once

#include "search.h"

namespace sheaf::mpi {

class Survey {
 public:
  // Collective, as is `rebuild`.
  Survey(Comm job, Offer data, Offer parities, const sheaf_mpi_params_t& params, Scope scope);

  const Comm& job() const { return job_; }
  uint8_t own_condition() const { return best_.conditions[job_.rank()]; }
  sheaf_mpi_findings_t describe() const;
  // Throws unless everything is sound and in place.
  void judge() const;
  // Throws if any group is lost. Call it before `rebuild`.
  void require_recoverable() const;
  void rebuild(const Buffer& data, const Buffer& parity) const;

 private:
  // The state of one run.
  struct Assessment {
    size_t ranks_with(unsigned bits) const;
    bool is_recoverable() const { return ranks_with(SHEAF_MPI_GROUP_LOST) == 0; }

    Comm group;
    std::optional<Header> header;  // this rank's, even if it comes from another member
    Located located;
    std::vector<uint8_t> conditions;
  };

  void choose_run(Scope scope);
  Assessment assess(uint64_t run, Scope scope);
  void explain_misfits();
  size_t count_most_on_one_node(const char* node) const;
  std::string name_parts(unsigned data_bits, unsigned parity_bits) const;
  void fetch(const Buffer& data, const Buffer& parity) const;

  Comm job_;
  Progress progress_;
  std::optional<Holdings> holdings_;
  Assessment best_;
  size_t most_on_one_node_ = 0;
  std::string hint_;      // why some rank's parity was passed over
  std::string why_none_;  // if no run was found at all
};

}  // namespace sheaf::mpi
