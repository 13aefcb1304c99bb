#include "tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <map>

#include "checkpoint/parity/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// A block of zeros is a hole, whatever the file system makes of it. This is part of the format.
constexpr size_t kBlockBytes = 128 << 10;

struct Unlocked {
  Descriptor folder;
  uint32_t added_bits = 0;
};
std::map<std::pair<dev_t, ino_t>, Unlocked> unlocked_folders;

// If this fails, whatever needed it will say why.
void unlock_folder(Tree::Place place, uint32_t bits) {
  struct stat status {};
  if (fstatat(place.at, place.name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
    return;
  const uint32_t added = bits & ~status.st_mode;
  if (added == 0 ||
      fchmodat(place.at, place.name, status.st_mode | added, AT_SYMLINK_NOFOLLOW) != 0)
    return;
  Unlocked& unlocked = unlocked_folders[{status.st_dev, status.st_ino}];
  unlocked = {open_folder(place.at, place.name), unlocked.added_bits | added};
}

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

Descriptor Tree::step_into(Place place, bool may_be_link) const {
  if (missing_ == MissingFolders::kMake) mkdirat(place.at, place.name, S_IRWXU);
  unlock_folder(place, S_IRUSR | S_IXUSR);
  return open_folder(place.at, place.name, O_PATH | (may_be_link ? 0 : O_NOFOLLOW));
}

// One folder is open at a time, so that depth takes no descriptors.
const Descriptor& Tree::folder(size_t index) {
  std::vector<size_t> way;
  size_t start = index;
  for (; start != 0 && !(open_ && start == open_index_); start = manifest_->parent_of(start))
    way.push_back(start);
  if (!open_ || start != open_index_)
    open_ = step_into({AT_FDCWD, root_.c_str()}, manifest_->is_set());
  for (; open_ && !way.empty(); way.pop_back()) {
    open_ = step_into({open_.get(), manifest_->name_of(way.back())},
                      manifest_->kind_of(way.back()) == Kind::kLinkedWay);
  }
  open_index_ = index;
  return open_;
}

Tree::Place Tree::place_of(size_t index) {
  if (index == 0) return {AT_FDCWD, root_.c_str()};
  return {folder(manifest_->parent_of(index)).get(), manifest_->name_of(index)};
}

// To rename a folder changes its own entry `..` too.
Tree::Place Tree::place_to_change(size_t index) {
  const Place place = place_of(index);
  if (index != 0) unlock_folder({place.at, "."}, S_IRWXU);
  unlock_folder(place, S_IRWXU);
  return place;
}

std::optional<struct stat> Tree::status_of(size_t index) {
  const Place place = place_of(index);
  const bool follows =
      index == 0 ? manifest_->is_set() : manifest_->kind_of(index) == Kind::kLinkedWay;
  struct stat status {};
  if (place.at == -1 ||
      fstatat(place.at, place.name, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
    return std::nullopt;
  return status;
}

bool Tree::has_shape(size_t index, const struct stat& status) {
  const Entry entry = (*this)[index];
  if (entry.is_folder()) return S_ISDIR(status.st_mode);
  if (entry.kind == Kind::kLink)
    return S_ISLNK(status.st_mode) && read_link(place_of(index).at, entry.name) == entry.target;
  const uint64_t bytes =
      entry.kind == Kind::kHardLink ? (*this)[entry.original].bytes : entry.bytes;
  return S_ISREG(status.st_mode) && static_cast<uint64_t>(status.st_size) == bytes;
}

size_t Tree::surviving_name(size_t index) {
  for (size_t i = index; i < size(); ++i) {
    const bool is_its_name =
        i == index || (manifest_->kind_of(i) == Kind::kHardLink && (*this)[i].original == index);
    if (is_its_name && status_of(i)) return i;
  }
  return index;
}

Descriptor Tree::open(size_t index) {
  if (is_folder(manifest_->kind_of(index)))
    return folder(index) ? open_folder(open_.get(), ".") : Descriptor();
  const auto [at, name] = place_of(index);
  return at != -1 ? open_as_owner(at, name, O_NOFOLLOW) : Descriptor();
}

Descriptor Tree::open_file(size_t index, Access* access) {
  Descriptor file = open(index);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) fail_to("open", path_of(index));
  if (!has_shape(index, status)) throw_changed(path_of(index));
  if (access != nullptr && !access->read(file, status)) fail_to("examine", path_of(index));
  return file;
}

void Tree::digest(size_t index, bool finds_holes, Entry* entry) {
  const Descriptor file = open_file(index, &entry->access);
  if (chunk_.empty()) chunk_ = Chunk(kBlockBytes);
  Checksum checksum;
  entry->holes.clear();
  for (uint64_t offset = 0, end = 0; offset < entry->bytes; offset = end) {
    end = std::min(offset + kBlockBytes, entry->bytes);
    if ((errno = file.read(offset, chunk_.data(), end - offset)) != 0)
      fail_to("read", path_of(index));
    if (!finds_holes || !is_zero(chunk_.data(), end - offset)) {
      checksum.add(chunk_.data(), end - offset);
      continue;
    }
    end = std::max(end, file.next_data(end, entry->bytes) / kBlockBytes * kBlockBytes);
    if (entry->holes.empty() || entry->holes.back().end != offset)
      entry->holes.push_back({offset, end});
    entry->holes.back().end = end;
  }
  entry->checksum = checksum.value();
}

bool Tree::has_contents(size_t index) {
  Entry listed = (*this)[index];
  if (listed.kind == Kind::kHardLink) listed = (*this)[listed.original];
  Entry found = listed;
  Outcome outcome;
  outcome.attempt([&] { digest(index, !listed.holes.empty(), &found); });
  return outcome.is_good() && found.checksum == listed.checksum && found.holes == listed.holes;
}

bool has_only_zeros(const Descriptor& file, Extent part) {
  char block[16 << 10];
  for (size_t count = 0;
       (part.offset = file.next_data(part.offset + count, part.end)) < part.end;) {
    count = std::min<uint64_t>(sizeof block, part.end - part.offset);
    if (file.read(part.offset, block, count) != 0 || !is_zero(block, count)) return false;
  }
  return true;
}

void relock_folders() {
  for (const auto& [inode, unlocked] : std::exchange(unlocked_folders, {})) {
    struct stat status {};
    if (fstat(unlocked.folder.get(), &status) == 0)
      fchmod(unlocked.folder.get(), status.st_mode & ~unlocked.added_bits);
  }
}

uint32_t unlocked_bits(const struct stat& folder) {
  const auto found = unlocked_folders.find({folder.st_dev, folder.st_ino});
  return found != unlocked_folders.end() ? found->second.added_bits : 0;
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
  struct stat status {};
  Descriptor opened = open_to_read(AT_FDCWD, root.c_str());
  if (opened && fstat(opened.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    must_for("sync", root, fsync(opened.get()) == 0 || errno == EINVAL);
    return sync_folder_of(root);
  }
  if (!opened) opened = open_folder(AT_FDCWD, folder_of(root).c_str(), 0);
  must_for("sync", root, opened && syncfs(opened.get()) == 0);
}

}  // namespace sheaf::checkpoint
