#include "spares.h"

#include <unistd.h>

#include "checkpoint/files/mending.h"

namespace sheaf::checkpoint {
namespace {

// Those that list files of the run in hand. A copy that was partly removed is nobody's any more,
// but its parity goes last, and still lists it.
std::set<SharedManifest> manifests_of_run(const Examined& found, const Site& site) {
  std::set<SharedManifest> manifests;
  for (const FoundParity& parity : site.parities) {
    if (parity.manifest && parity.is_of(found.header().run)) manifests.insert(parity.manifest);
  }
  for (const Copy& copy : site.copies) {
    if (copy.owner != kNoRank) manifests.insert(copy.manifest());
  }
  return manifests;
}

void keep_rest(const Path& path, const Path& stem, std::vector<std::string>* notes) {
  if (!is_there(path)) return;
  const Path aside = first_free(stem, kReplaced);
  rename_durably(path, aside);
  notes->push_back("what was in " + quote(stem) + " and is not protected is kept as " +
                   quote(aside));
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
void remove_empty_folders(const Path& path) {
  std::error_code error;
  if (!is_directory(symlink_status(path, error))) return;
  for (const auto& inner : std::filesystem::directory_iterator(path, error))
    remove_empty_folders(inner.path());
  rmdir(path.c_str());
}

}  // namespace

void remove_if_there(const Path& file) {
  if (is_there(file)) must_for("remove", file, unlink(file.c_str()) == 0 || errno == ENOENT);
}

// Under the name of a rank that has its own, this may be that very file, on a shared disk.
void remove_originals(const Examined& found, const Site& site, bool keeps_data,
                      const std::vector<uint64_t>& spared, const Path& aside,
                      std::vector<std::string>* notes) {
  const bool is_home = site.rank == found.job.rank();
  const std::set<SharedManifest> manifests = manifests_of_run(found, site);
  if (site.has_data && !keeps_data && found.has(site.rank, kDataNotInPlace)) {
    for (const SharedManifest& manifest : manifests)
      prune(site.names.home_of(*manifest), manifest, spared);
    const SharedManifest& listed = site.parities.front().manifest;
    if (manifests.count(listed) != 0 && listed->is_set() &&
        found.has(site.rank, SHEAF_MPI_DATA_LOST)) {
      set_aside(site.names.home_of(*listed), listed, spared, aside);
      prune(site.names.home_of(*listed), listed, spared);
    }
    if (!is_home && !manifests.empty() && found.has(site.rank, SHEAF_MPI_DATA_MOVED))
      keep_rest(site.names.target, site.names.target, notes);
  }
  if (!found.has(site.rank, kParityNotInPlace)) return;
  for (const FoundParity& parity : site.parities) {
    const bool is_spare =
        parity.header ? parity.is_of(found.header().run) : manifests.count(parity.manifest) != 0;
    const bool is_own =
        is_home && parity.header && static_cast<int>(parity.header->rank) == site.rank;
    if (parity.role == Role::kHome && is_spare && !is_own) remove_if_there(parity.path());
  }
}

// The last first, so that a kill leaves no gap in the numbers.
void remove_sent(const Examined& found, const Site& site, std::vector<std::string>* notes) {
  for (const Path& stem : site.work_stems) {
    for (std::vector<Path> sent = all_numbered(stem, kSentData); !sent.empty(); sent.pop_back()) {
      for (const SharedManifest& manifest : manifests_of_run(found, site))
        prune(sent.back(), manifest);
      remove_empty_folders(sent.back());
      keep_rest(sent.back(),
                site.names.set.empty() ? stem : stem.parent_path() / site.names.set.filename(),
                notes);
    }
  }
  for (auto parity = site.parities.rbegin(); parity != site.parities.rend(); ++parity) {
    if (parity->role != Role::kSent) continue;
    keep_if_of_other_run(found, site, *parity, notes);
    remove_if_there(parity->path());
  }
}

// Only the run that this one directly follows is known to be earlier.
void keep_if_of_other_run(const Examined& found, const Site& site, const FoundParity& parity,
                          std::vector<std::string>* notes) {
  if (!parity.header || parity.is_of(found.header().run) ||
      parity.is_of(found.header().previous_run))
    return;
  const Path kept = site.names.kept_parity(static_cast<int>(site.names.kept_parities().size()) + 1);
  rename_durably(parity.path(), kept);
  notes->push_back(quote(parity.path()) + " is from another protect, and is kept as " +
                   quote(kept));
}

}  // namespace sheaf::checkpoint
