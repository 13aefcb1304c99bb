// Files on the disk, as a manifest names them. No link is followed, but for a linked way.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "checkpoint/parity/chunk.h"
#include "manifest.h"
#include "paths.h"

namespace sheaf::checkpoint {

// Entries are given by their index, and are cheapest to reach in that order. Permissions that shut
// the owner out are lifted as needed: a file's while it is opened, a folder's until
// `relock_folders`.
class Tree {
 public:
  enum class MissingFolders { kFail, kMake };

  // What the calls that end in `at` take. The root is reached by its path.
  struct Place {
    int at;
    const char* name;
  };

  Tree(Path root, SharedManifest manifest, MissingFolders missing = MissingFolders::kFail)
      : root_(std::move(root)), manifest_(std::move(manifest)), missing_(missing) {}

  const Path& root() const { return root_; }
  const SharedManifest& manifest() const { return manifest_; }
  size_t size() const { return manifest_->size(); }
  Entry operator[](size_t index) const { return (*manifest_)[index]; }
  // For messages.
  Path path_of(size_t index) const;

  // These last until the next call. A folder has O_PATH. If one cannot be opened, errno has the
  // cause, and so does any call on its place.
  const Descriptor& folder(size_t index);
  Place place_of(size_t index);
  // The same, with the owner allowed to add, remove or rename the entry.
  Place place_to_change(size_t index);

  // Of whatever has that entry's name. If there is none, errno has the cause.
  std::optional<struct stat> status_of(size_t index);
  // Whether it has the entry's kind, and its size or its target.
  bool has_shape(size_t index, const struct stat& status);
  // The file itself, or if that name is gone, a hard link that is left.
  size_t surviving_name(size_t index);
  // Of a file or a folder. On a failure, errno has the cause.
  Descriptor open(size_t index);
  // Throws unless it is a file of the entry's size.
  Descriptor open_file(size_t index, Access* access = nullptr);
  // Reads a file, and gives its entry the access, checksum and, if wanted, holes that it has now.
  void digest(size_t index, bool finds_holes, Entry* entry);
  // Whether a file or a hard link has the contents that were listed.
  bool has_contents(size_t index);

 private:
  Descriptor step_into(Place place, bool may_be_link) const;

  const Path root_;
  const SharedManifest manifest_;
  const MissingFolders missing_;
  Descriptor open_;
  size_t open_index_ = 0;
  Chunk chunk_;
};

// Whether the part of a file holds only zeros. It does not read holes.
bool has_only_zeros(const Descriptor& file, Extent part);

// Takes back what any Tree has added to folders' permissions. No rank may still need them.
void relock_folders();
// What this process has added to that one's.
uint32_t unlocked_bits(const struct stat& folder);

// Empty on a failure.
std::string read_link(int at, const char* name);

// A file, a link, or a whole tree. A name that is free is no failure.
void remove_tree(const Path& path);
// A file and its name, or a folder's whole file system: a call for each small file takes far
// longer.
void sync_tree(const Path& root);

}  // namespace sheaf::checkpoint
