// A job that is split into groups, and its protection.
#pragma once

#include "buffer.h"

namespace sheaf::mpi {

// Collective. A number for each rank's node, which is its machine unless it gives a name.
std::vector<uint64_t> find_nodes(const Comm& job, const char* name);

class Groups {
 public:
  // Collective, as are `set_format`, `parity_size` and `protect`.
  Groups(Comm job, const sheaf_mpi_params_t& params);

  const Comm& job() const { return job_; }
  sheaf_mpi_placement_t describe() const;
  void set_format(unsigned version);
  uint64_t parity_size(uint64_t data_bytes) const;
  void protect(const Buffer& data, uint32_t attributes, const Buffer& parity);

 private:
  Header start_header(uint64_t data_bytes, uint32_t attributes) const;
  uint64_t next_run();

  Comm job_;
  Comm group_;
  unsigned parity_;
  Progress progress_;
  unsigned version_ = kFirstVersion;
  unsigned n_groups_ = 0;
  unsigned most_on_one_node_ = 0;
  std::vector<int> members_;
  uint64_t last_run_ = 0;
};

}  // namespace sheaf::mpi
