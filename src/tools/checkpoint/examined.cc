#include "examined.h"

namespace sheaf::checkpoint {

Examined::Examined(const Job& job) : job(job) {
  std::string passed_over;
  sites = find_sites(job.comm, job.pattern, job.names, &passed_over);
  const bool has_anything =
      std::any_of(sites.begin(), sites.end(), [](const Site& site) { return site.has_anything(); });
  const int blocked = job.comm.first_where(!passed_over.empty());
  if (job.comm.first_where(has_anything) == job.comm.size() && blocked == job.comm.size()) {
    throw mpi::Failure(
        SHEAF_ERR_INVALID_ARG,
        "no rank finds a file or any parity; is the pattern right? For rank 0 it is " +
            job.comm.broadcast(quote(job.names.data), 0));
  }
  search();
  findings.size = sizeof findings;
  verdict = sheaf_mpi_survey_describe(survey.get(), &findings);
  if (verdict != SHEAF_OK) why = sheaf_mpi_last_error();
  if (verdict != SHEAF_OK && blocked != job.comm.size())
    why += "; on rank " + std::to_string(blocked) + ", " + job.comm.broadcast(passed_over, blocked);
  take_owners();
}

void Examined::search() {
  std::vector<sheaf_mpi_buffer_t> all_data, parities;
  for (const Site& site : sites) {
    for (const FoundParity& parity : site.parities) parities.push_back(*parity.file.buffer());
    for (const FoundData& found : site.data) {
      for (const sheaf_mpi_buffer_t* buffer : found.buffers()) all_data.push_back(*buffer);
    }
  }
  const sheaf_mpi_holdings_t holdings{sizeof holdings,
                                      all_data.data(),
                                      all_data.size(),
                                      data().buffers().size(),
                                      parities.data(),
                                      parities.size(),
                                      2};
  sheaf_mpi_survey_t* made = nullptr;
  job.must(sheaf_mpi_search(job.comm.get(), &job.params, &holdings, &made));
  survey.reset(made);
}

// In the order of the search.
void Examined::take_owners() {
  const int* parity_owner = findings.parity_owners;
  const int* data_owner = findings.data_owners;
  for (Site& site : sites) {
    for (FoundParity& parity : site.parities) parity.owner = *parity_owner++;
    for (FoundData& found : site.data) {
      if (found.file) found.owner = *data_owner++;
      for (const FolderView& view : found.views) {
        const int owner = *data_owner++;
        if (owner == kNoRank || has(found.owner, SHEAF_MPI_DATA_MOVED)) continue;
        found.owner = owner;
        found.manifest = view.reader().manifest();
      }
    }
  }
  const int rank = job.comm.rank();
  if (!has(rank, kParityNotInPlace)) home().parities[findings.which_parity].is_in_place = true;
  if (has(rank, kDataNotInPlace)) return;
  FoundData& own = home().data.front();
  own.is_in_place = true;
  own.owner = rank;
  if (!own.file) own.manifest = own.views[findings.which_data].reader().manifest();
}

bool Examined::has_any_moved() const {
  return std::any_of(findings.conditions, findings.conditions + job.comm.size(), [](uint8_t one) {
    return (one & (SHEAF_MPI_DATA_MOVED | SHEAF_MPI_PARITY_MOVED)) != 0;
  });
}

void Examined::warn() const {
  if (verdict == SHEAF_ERR_UNRECOVERABLE) return;
  job.warn_if_crowded(findings.most_on_one_node, findings.parity);
  bool has_later = false;
  for (const Site& site : sites) has_later |= run_of(site.parities.front().file) > findings.run;
  if (job.comm.first_where(has_later) != job.comm.size()) {
    job.say(stderr, "warning: too little is left of the latest protect, so this is an earlier one");
  }
}

}  // namespace sheaf::checkpoint
