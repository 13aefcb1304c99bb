// A job that is split into groups, and its protection.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "placement.h"
#include "stream.h"

namespace sheaf::checkpoint {

// Collective. A number for each rank's node, which is its machine unless it gives a name.
std::vector<uint64_t> find_nodes(const Comm& job, const char* name);

// All is collective, but for the accessors.
class Groups {
 public:
  Groups(Comm job, const sheaf_mpi_params_t& params);

  const Comm& job() const { return job_; }
  const Placement& placement() const { return placement_; }
  const std::vector<int>& members() const { return members_; }
  uint32_t parity() const { return placement_.parity[placement_.group_of[job_.rank()]]; }

  // A header with no run or checksums yet, which tells the parity's size.
  Header plan(uint64_t data_bytes, uint32_t attributes = 0) const;
  // Writes the parity, and returns the header to commit it with.
  Header encode(Header planned, Stream& data, Stream& parity) const;

 private:
  Comm job_;
  Comm group_;
  Tolerance asked_;
  Progress progress_;
  Placement placement_;
  std::vector<int> members_;
};

}  // namespace sheaf::checkpoint
