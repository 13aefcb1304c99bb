// The state of a job's checkpoint: what its nodes hold, and whose that is.
#pragma once

#include "checkpoint/parity/survey.h"
#include "site.h"

namespace sheaf::checkpoint {

constexpr unsigned kDataNotInPlace = SHEAF_MPI_DATA_LOST | SHEAF_MPI_DATA_MOVED;
constexpr unsigned kParityNotInPlace = SHEAF_MPI_PARITY_LOST | SHEAF_MPI_PARITY_MOVED;

struct Examined {
  // Collective. It changes nothing on any disk.
  Examined(const Comm& job, const std::vector<FoundNames>& found, const sheaf_mpi_params_t& params);

  // Whether a rank's condition has any of those bits.
  bool has(int rank, unsigned bits) const {
    return rank != kNoRank && (survey->conditions()[rank] & bits) != 0;
  }
  bool is(unsigned bits) const { return has(job.rank(), bits); }
  bool has_any(unsigned bits) const { return !survey->ranks_with(bits).empty(); }

  // Unless the verdict is SHEAF_ERR_UNRECOVERABLE.
  const Header& header() const { return *survey->header(); }
  Site& home() { return sites.front(); }
  // nullptr unless this rank has them in place.
  Copy* own_data() const;
  FoundParity* own_parity() const;
  // The first that follows that parity's manifest, or nullptr.
  Copy* copy_for(const FoundParity& parity) const;
  // Collective. Whether the latest protect has been passed over for an earlier one.
  bool has_later_run() const;

  const Comm& job;
  std::deque<Site> sites;
  // As they were offered to the survey.
  std::vector<Copy*> copies;
  std::vector<FoundParity*> parities;
  std::optional<Survey> survey;
  sheaf_status_t verdict = SHEAF_OK;
  std::string why;  // unless the verdict is SHEAF_OK

 private:
  void search(const sheaf_mpi_params_t& params);
  bool look_closer();
};

}  // namespace sheaf::checkpoint
