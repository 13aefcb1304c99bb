// What a job has left of one run of protect, and its repair.
#pragma once

#include "buffer.h"

namespace sheaf::mpi {

class Survey {
 public:
  // Collective, as is `rebuild`. `data` is absent on a rank that has none.
  Survey(Comm job, const std::optional<Buffer>& data, const std::vector<Buffer>& parities,
         const Progress& progress);

  const Comm& job() const { return job_; }
  uint8_t own_condition() const { return best_.conditions[job_.rank()]; }
  sheaf_mpi_findings_t describe() const;
  // Throws unless nothing is lost.
  void judge() const;
  // Throws if any group is lost. Call it before `rebuild`.
  void require_recoverable() const;
  void rebuild(const Buffer& data, const Buffer& parity) const;

 private:
  class Holdings;

  // The state of one run.
  struct Assessment {
    bool any_has(unsigned bits) const;
    size_t losses() const;

    Comm group;
    std::optional<Header> header;  // this rank's, even if it comes from another member
    size_t which_parity = 0;
    std::vector<uint8_t> conditions;
  };

  Assessment assess(uint64_t run, Holdings& holdings) const;
  void find_group(const Header* own, Assessment* assessment) const;

  Comm job_;
  Progress progress_;
  Assessment best_;
  std::string hint_;      // why some rank's parity was passed over
  std::string why_none_;  // if no run was found at all
};

}  // namespace sheaf::mpi
