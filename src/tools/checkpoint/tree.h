// A folder on the disk, as a manifest names its entries. No link in it is ever followed.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "collective/chunk.h"
#include "descriptor.h"
#include "manifest.h"
#include "paths.h"

namespace sheaf::checkpoint {

using SharedManifest = std::shared_ptr<const Manifest>;

// Entries are given by their index, and are cheapest to reach in that order.
class Tree {
 public:
  enum class MissingFolders { kFail, kMake };

  // The root's path has no links.
  Tree(Path root, SharedManifest manifest, MissingFolders missing = MissingFolders::kFail)
      : root_(std::move(root)), manifest_(std::move(manifest)), missing_(missing) {}

  const Manifest& manifest() const { return *manifest_; }
  size_t size() const { return manifest_->entries().size(); }
  const Entry& operator[](size_t index) const { return manifest_->entries()[index]; }
  // For messages.
  Path path_of(size_t index) const;

  // These last until the next call. If one cannot be opened, errno has the cause.
  const Descriptor& folder(size_t index);
  const Descriptor& parent_of(size_t index) { return folder((*this)[index].parent); }

  // Of whatever has that entry's name.
  std::optional<struct stat> status_of(size_t index);
  // Whether it has the entry's kind, and its size or its target.
  bool has_shape(size_t index, const struct stat& status);

  // These throw unless it is a file of the entry's size.
  Descriptor open_file(size_t index);
  uint64_t checksum_of_file(size_t index);

  bool has_contents(size_t index);

 private:
  Descriptor step_into(int at, const char* name) const;

  const Path root_;
  const SharedManifest manifest_;
  const MissingFolders missing_;
  Descriptor open_;
  size_t open_index_ = 0;
  mpi::Chunk chunk_;
};

// Throws SHEAF_ERR_DEVICE, which a survey takes for damage.
[[noreturn]] void throw_changed(const Path& path);

// Empty on a failure.
std::string read_link(int at, const char* name);

// A file, a link, or a whole tree. A name that is free is no failure.
void remove_tree(const Path& path);
// One call for the whole file system, since one for each of many small files takes far longer.
void sync_tree(const Path& root);

}  // namespace sheaf::checkpoint
