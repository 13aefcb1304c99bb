#include "tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "collective/comm.h"
#include "collective/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): only trees of ours come here, and their depth is limited
bool remove_at(int at, const char* name) {
  if (unlinkat(at, name, 0) == 0 || errno == ENOENT) return true;
  if (errno != EISDIR) return false;
  fchmodat(at, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
  const Descriptor folder = open_folder(at, name);
  std::vector<std::string> names;
  if (!folder || (errno = folder.list(SIZE_MAX, &names)) != 0) return false;
  for (const std::string& inner : names) {
    if (!remove_at(folder.get(), inner.c_str())) return false;
  }
  return unlinkat(at, name, AT_REMOVEDIR) == 0;
}

}  // namespace

Path Tree::path_of(size_t index) const {
  return index == 0 ? root_ : root_ / manifest_->path_of(index);
}

Descriptor Tree::step_into(int at, const char* name) const {
  Descriptor inner = open_folder(at, name);
  if (inner || errno != ENOENT || missing_ == MissingFolders::kFail) return inner;
  return mkdirat(at, name, S_IRWXU) == 0 ? open_folder(at, name) : Descriptor();
}

// One folder is open at a time, so that depth takes no descriptors.
const Descriptor& Tree::folder(size_t index) {
  std::vector<size_t> way;
  size_t start = index;
  for (; start != 0 && !(open_ && start == open_index_); start = (*this)[start].parent)
    way.push_back(start);
  if (!open_ || start != open_index_) open_ = step_into(AT_FDCWD, root_.c_str());
  for (; open_ && !way.empty(); way.pop_back())
    open_ = step_into(open_.get(), (*this)[way.back()].name);
  open_index_ = index;
  return open_;
}

std::optional<struct stat> Tree::status_of(size_t index) {
  struct stat status {};
  if (index == 0) return lstat(root_.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
  const Descriptor& parent = parent_of(index);
  if (!parent || fstatat(parent.get(), (*this)[index].name, &status, AT_SYMLINK_NOFOLLOW) != 0)
    return std::nullopt;
  return status;
}

bool Tree::has_shape(size_t index, const struct stat& status) {
  const Entry& entry = (*this)[index];
  if (entry.kind == Kind::kFolder) return S_ISDIR(status.st_mode);
  if (entry.kind == Kind::kLink)
    return S_ISLNK(status.st_mode) && read_link(parent_of(index).get(), entry.name) == entry.target;
  return S_ISREG(status.st_mode) && static_cast<uint64_t>(status.st_size) == entry.bytes;
}

Descriptor Tree::open_file(size_t index) {
  const Descriptor& parent = parent_of(index);
  Descriptor file =
      parent ? open_to_read(parent.get(), (*this)[index].name, O_NOFOLLOW) : Descriptor();
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) fail_to("open", path_of(index));
  if (!has_shape(index, status)) throw_changed(path_of(index));
  return file;
}

uint64_t Tree::checksum_of_file(size_t index) {
  constexpr size_t kChunk = 256 << 10;  // stays in the second-level cache
  const Descriptor file = open_file(index);
  const uint64_t bytes = (*this)[index].bytes;
  mpi::Checksum checksum;
  if (chunk_.empty()) chunk_ = mpi::Chunk(kChunk);
  for (uint64_t offset = 0; offset < bytes; offset += kChunk) {
    const size_t count = std::min<uint64_t>(kChunk, bytes - offset);
    if ((errno = file.read(offset, chunk_.data(), count)) != 0) fail_to("read", path_of(index));
    checksum.add(chunk_.data(), count);
  }
  return checksum.value();
}

bool Tree::has_contents(size_t index) {
  uint64_t checksum = 0;
  return try_on_disk([&] { checksum = checksum_of_file(index); }) &&
         checksum == (*this)[index].checksum;
}

void throw_changed(const Path& path) {
  throw mpi::Failure(SHEAF_ERR_DEVICE, quote(path) + " has changed");
}

std::string read_link(int at, const char* name) {
  char target[PATH_MAX];
  return {target,
          static_cast<size_t>(std::max<ssize_t>(readlinkat(at, name, target, PATH_MAX), 0))};
}

void remove_tree(const Path& path) {
  if (is_there(path)) must_for("remove", path, remove_at(AT_FDCWD, path.c_str()));
}

void sync_tree(const Path& root) {
  const Descriptor folder = open_folder(AT_FDCWD, root.c_str());
  must_for("sync", root, folder && syncfs(folder.get()) == 0);
}

}  // namespace sheaf::checkpoint
