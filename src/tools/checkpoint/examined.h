// The state of a job's checkpoint: what its nodes hold, and whose that is.
#pragma once

#include "job.h"
#include "site.h"

namespace sheaf::checkpoint {

using Survey = std::unique_ptr<sheaf_mpi_survey_t, decltype(&sheaf_mpi_survey_destroy)>;

constexpr unsigned kDataNotInPlace = SHEAF_MPI_DATA_LOST | SHEAF_MPI_DATA_MOVED;
constexpr unsigned kParityNotInPlace = SHEAF_MPI_PARITY_LOST | SHEAF_MPI_PARITY_MOVED;

struct Examined {
  // Collective. It changes nothing on any disk.
  explicit Examined(const Job& job);

  // Whether a rank's condition has any of those bits.
  bool has(int rank, unsigned bits) const {
    return rank != kNoRank && (findings.conditions[rank] & bits) != 0;
  }
  bool has_any_moved() const;

  Site& home() { return sites.front(); }
  // Under this rank's own names, whoever's they are.
  const FoundData& data() const { return sites.front().data.front(); }
  const FoundParity& new_parity() const { return sites.front().parities[1]; }
  // These two are for a rank that has them in place.
  const sheaf_mpi_buffer_t* own_data() const { return data().buffers()[findings.which_data]; }
  const FoundParity& own_parity() const { return sites.front().parities[findings.which_parity]; }

  // Collective. Of a crowded node, and of a later run that is passed over.
  void warn() const;

  const Job& job;
  std::deque<Site> sites;
  Survey survey{nullptr, sheaf_mpi_survey_destroy};
  sheaf_mpi_findings_t findings{};
  sheaf_status_t verdict;
  std::string why;  // unless the verdict is SHEAF_OK

 private:
  void search();
  void take_owners();
};

}  // namespace sheaf::checkpoint
