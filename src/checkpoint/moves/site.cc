#include "site.h"

#include "checkpoint/files/scan.h"

namespace sheaf::checkpoint {

Site::Site(FoundNames found) : FoundNames(std::move(found)) {
  std::error_code ignored;
  if (is_other(symlink_status(names.target, ignored)))
    refuse(quote(names.stem) + " is not a regular file or a folder");
  add_parity(names.parity, Role::kHome);
  add_parity(names.new_parity, Role::kHome);
  for (const Path& path : names.sent_parities()) add_parity(path, Role::kSent);
  for (const Path& path : names.kept_parities()) add_parity(path, Role::kKept);

  for (const FoundParity& parity : parities) {
    if (!parity.manifest || parity.role == Role::kKept) continue;
    const Path work_stem = *work_stems.insert(names.work_stem(*parity.manifest)).first;
    std::vector<Path> sent = all_numbered(work_stem, kSentData);
    // Sent parity never vouches for data as in place: another rank's folder may hold all its files.
    if (parity.role == Role::kHome)
      add_copy(names.home_of(*parity.manifest), parity.manifest, Role::kHome);
    if (parity.role == Role::kSent && sent.empty())
      sent.push_back(numbered(work_stem, kSentData, 1));
    for (const Path& root : sent) add_copy(root, parity.manifest, Role::kSent);
  }
}

void Site::add_parity(const Path& path, Role role) {
  FoundParity& added = parities.emplace_back(path, role);
  // Only the parity says where a set's files go.
  if (!names.set.empty() && added.exists() && !added.is_trusted())
    refuse(quote(path) +
           " is another user's, or anyone may write it, so its paths are not trusted");
  SharedManifest manifest = added.read_manifest(added.header);
  if (!manifest || manifest->is_set() == names.set.empty()) return;
  for (const FoundParity& other : parities) {
    if (other.manifest && other.manifest->encoded() == manifest->encoded())
      manifest = other.manifest;
  }
  added.manifest = manifest;
}

void Site::add_copy(const Path& root, const SharedManifest& manifest, Role role) {
  const bool is_known = std::any_of(copies.begin(), copies.end(), [&](const Copy& copy) {
    return copy.root() == root && copy.manifest()->encoded() == manifest->encoded();
  });
  if (has_data && !is_known) copies.emplace_back(root, manifest, names.home_of(*manifest), role);
}

bool Site::has_anything() const {
  return is_there(names.target) || std::any_of(parities.begin(), parities.end(),
                                               [](const FoundParity& one) { return one.exists(); });
}

// What has not changed since protect gives the same manifest again.
void Site::add_unlisted(const Path& root, Role role, unsigned versions) {
  const bool is_known = std::any_of(copies.begin(), copies.end(), [&](const Copy& copy) {
    return copy.root() == root && copy.owner != kNoRank;
  });
  for (uint32_t version = 1; version <= kLatestVersion && !is_known && is_there(root); ++version) {
    if ((versions >> version & 1) == 0) continue;
    Outcome().attempt([&] {
      const SharedManifest listing = Scan::of_root(root, version >= 3).listing;
      const bool is_plain = version < 3 && !(*listing)[0].is_folder();
      add_copy(root,
               digest(root, listing, listing->origin(), {}, is_plain ? 1 : std::max(version, 2U)),
               role);
    });
  }
}

bool Site::look_closer(unsigned versions) {
  const size_t before = copies.size();
  if (names.set.empty()) {
    add_unlisted(names.target, Role::kHome, versions);
    for (const Path& sent : all_numbered(names.target, kSentData))
      add_unlisted(sent, Role::kSent, versions);
  }
  for (const FoundParity& parity : parities) {
    const bool is_known = std::any_of(copies.begin(), copies.end(), [&](const Copy& copy) {
      return copy.manifest() == parity.manifest && copy.owner != kNoRank;
    });
    // The restore of a set may replace files whose parity is not in its way.
    if (!parity.manifest || is_known || (parity.role != Role::kKept && names.set.empty())) continue;
    const Path stem = names.aside_stem(*parity.manifest);
    for (const Path& root : all_numbered(stem, kReplaced))
      add_copy(root, parity.manifest, Role::kKept);
    if (parity.role == Role::kKept)
      add_copy(first_free(stem, kReplaced), parity.manifest, Role::kKept);
  }
  return copies.size() != before;
}

}  // namespace sheaf::checkpoint
