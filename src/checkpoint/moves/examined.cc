#include "examined.h"

namespace sheaf::checkpoint {

Examined::Examined(const Comm& job, const std::vector<FoundNames>& found,
                   const sheaf_mpi_params_t& params)
    : job(job) {
  job.together([&] { sites.emplace_back(found.front()); });
  // What cannot be opened under another rank's name may have nothing to do with this job.
  std::string passed_over;
  for (size_t i = 1; i < found.size(); ++i) {
    Outcome outcome;
    outcome.attempt([&] { sites.emplace_back(found[i]); });
    if (!outcome.is_good()) passed_over = outcome.message();
  }
  const bool has_anything =
      std::any_of(sites.begin(), sites.end(), [](const Site& site) { return site.has_anything(); });
  const int blocked = job.first_where(!passed_over.empty());
  if (!job.any(has_anything) && blocked == job.size()) {
    const Names& names = home().names;
    refuse(names.set.empty()
               ? "no rank finds a file or any parity; is the pattern right? For rank 0 it is " +
                     job.broadcast(quote(names.stem), 0)
               : "no rank finds any parity; is the name right? For rank 0 it would be " +
                     job.broadcast(quote(names.parity), 0));
  }
  search(params);
  if (look_closer()) search(params);

  Outcome judged;
  judged.attempt([&] { survey->judge(); });
  verdict = judged.status();
  why = judged.message();
  if (verdict != SHEAF_OK && blocked != job.size())
    why += "; on rank " + std::to_string(blocked) + ", " + job.broadcast(passed_over, blocked);
}

void Examined::search(const sheaf_mpi_params_t& params) {
  copies.clear();
  parities.clear();
  for (Copy& copy : home().copies) {
    if (copy.role == Role::kHome) copies.push_back(&copy);
  }
  const size_t n_in_place = copies.size();
  for (Site& site : sites) {
    for (FoundParity& parity : site.parities) parities.push_back(&parity);
    for (Copy& copy : site.copies) {
      if (&site != &home() || copy.role != Role::kHome) copies.push_back(&copy);
    }
  }
  survey.emplace(Comm(job.get()), Candidates{{copies.begin(), copies.end()}, n_in_place},
                 Candidates{{parities.begin(), parities.end()}, 2}, params, Scope::kWholeJob);
  for (size_t i = 0; i < copies.size(); ++i) copies[i]->owner = survey->located().data.owners[i];
  for (size_t i = 0; i < parities.size(); ++i)
    parities[i]->owner = survey->located().parity.owners[i];
}

bool Examined::look_closer() {
  int64_t versions = 0;
  bool has_later = false;
  for (const FoundParity* parity : parities) {
    if (!parity->header) continue;
    versions |= 1 << parity->header->version;
    has_later |= !survey->header() || parity->header->run > header().run;
  }
  if (!job.any(has_later) && !has_any(SHEAF_MPI_DATA_LOST)) return false;
  versions = job.reduce(versions, MPI_BOR);
  bool has_more = false;
  job.together([&] {
    for (Site& site : sites) has_more |= site.look_closer(versions);
  });
  return job.any(has_more);
}

Copy* Examined::own_data() const {
  const std::optional<size_t>& index = survey->located().data.in_place;
  return index ? copies[*index] : nullptr;
}

FoundParity* Examined::own_parity() const {
  const std::optional<size_t>& index = survey->located().parity.in_place;
  return index ? parities[*index] : nullptr;
}

Copy* Examined::copy_for(const FoundParity& parity) const {
  const auto found = std::find_if(copies.begin(), copies.end(), [&](const Copy* copy) {
    return copy->manifest() == parity.manifest;
  });
  return found != copies.end() ? *found : nullptr;
}

bool Examined::has_later_run() const {
  return job.any(std::any_of(sites.begin(), sites.end(), [&](const Site& site) {
    const std::optional<Header>& other = site.parities.front().header;
    return other && other->run > header().run;
  }));
}

}  // namespace sheaf::checkpoint
