// What there is to protect.
#pragma once

#include <map>

#include "manifest.h"
#include "paths.h"

namespace sheaf::checkpoint {

// The paths that a set's patterns have matched on one node, by their parts.
struct Selection {
  static constexpr int kAnyRank = -1;

  // `path` is absolute. It is on the way unless it is matched.
  Selection& at(const Path& path);

  std::map<std::string, Selection> parts;
  bool is_matched = false;
  bool is_way = false;  // even if it is matched
  int rank = kAnyRank;  // whose share it must be in
};

// A list of files that have not been read, so it has no checksums, holes or files' ACLs.
struct Scan {
  // These throw SHEAF_ERR_INVALID_ARG for what could not be restored, or is beyond the limits.
  // A file or a folder, whose path has no links. Versions before 3 know no hard links.
  static Scan of_root(const Path& root, bool finds_hard_links = true);
  // Sheaf's own files are left out.
  static Scan of_set(Selection selection, const Path& folder_of_name);

  // A number for each entry's name and status.
  std::vector<uint64_t> stamps() const;
  // Throws if it shows any write, or anything added or removed, since an earlier scan.
  void require_same(const std::vector<uint64_t>& earlier) const;

  Path root;
  SharedManifest listing;
  std::vector<int> ranks;      // for a set: of each entry, as in the selection
  size_t n_links_outside = 0;  // whose targets are not listed
  Path first_link_outside;
};

// Reads the files that are `wanted`, or all if that is empty, and lists them with their folders.
SharedManifest digest(const Path& root, const SharedManifest& listing, const Origin& origin,
                      const std::vector<bool>& wanted = {}, uint32_t version = 3);

// Whether Sheaf has made it: parity, a part of an unfinished run, or a folder of replaced files.
bool is_sheafs_own(int at, const std::string& name);

// The folders that hold `path`, the nearest first, as far as they can be examined.
std::vector<Access> access_above(const Path& path);

}  // namespace sheaf::checkpoint
