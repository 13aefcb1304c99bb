// What a folder holds now.
#pragma once

#include "manifest.h"
#include "paths.h"

namespace sheaf::checkpoint {

// It reads no file.
struct Scan {
  // Throws SHEAF_ERR_INVALID_ARG for a folder that could not be restored, or is beyond the limits.
  explicit Scan(const Path& root);

  // Throws if a new scan shows any write, or anything added, removed or replaced.
  void require_unchanged() const;

  Path root;
  std::shared_ptr<Manifest> manifest;  // with no checksums yet
  std::vector<uint64_t> stamps;        // of each entry's name and status
};

// Completes a scan's manifest, by reading every file.
void read_checksums(const Path& root, const std::shared_ptr<Manifest>& manifest);

}  // namespace sheaf::checkpoint
