#include "descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

namespace sheaf::checkpoint {
namespace {

// `move` is pread or pwrite.
template <class Bytes, class Move>
int move_all(Move move, int file, uint64_t offset, Bytes* bytes, size_t count) {
  while (count > 0) {
    const ssize_t moved = move(file, bytes, count, static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return moved < 0 ? errno : ENODATA;
    bytes += moved;
    offset += moved;
    count -= moved;
  }
  return 0;
}

}  // namespace

bool is_zero(const void* bytes, size_t count) {
  const char* first = static_cast<const char*>(bytes);
  return count == 0 || (*first == 0 && std::memcmp(first, first + 1, count - 1) == 0);
}

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

int Descriptor::read(uint64_t offset, void* into, size_t count) const {
  return move_all(pread, number_, offset, static_cast<char*>(into), count);
}

int Descriptor::write(uint64_t offset, const void* from, size_t count) const {
  return move_all(pwrite, number_, offset, static_cast<const char*>(from), count);
}

int Descriptor::write_with_holes(uint64_t offset, const void* from, size_t count) const {
  constexpr size_t kBlock = 4096;
  const char* bytes = static_cast<const char*>(from);
  size_t unwritten = 0;
  for (size_t at = 0, length = 0; at < count; at += length) {
    length = std::min(kBlock - (offset + at) % kBlock, count - at);
    if (!is_zero(bytes + at, length)) continue;
    const int error = write(offset + unwritten, bytes + unwritten, at - unwritten);
    if (error != 0) return error;
    unwritten = at + length;
  }
  return write(offset + unwritten, bytes + unwritten, count - unwritten);
}

uint64_t Descriptor::next_data(uint64_t offset, uint64_t end) const {
  const off_t found = lseek(number_, static_cast<off_t>(offset), SEEK_DATA);
  if (found < 0) return errno == ENXIO ? end : offset;
  return std::min<uint64_t>(found, end);
}

int Descriptor::list(size_t max_names, std::vector<std::string>* names) const {
  Descriptor again = open_folder(number_, ".");
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(again ? fdopendir(again.get()) : nullptr,
                                                   closedir);
  if (!folder) return errno;
  again.number_ = -1;
  while (names->size() <= max_names) {
    errno = 0;
    const dirent* next = readdir(folder.get());  // NOLINT(concurrency-mt-unsafe): it is not shared
    if (next == nullptr && errno != 0) return errno;
    if (next == nullptr) break;
    const std::string_view name = next->d_name;
    if (name != "." && name != "..") names->emplace_back(name);
  }
  std::sort(names->begin(), names->end());
  return 0;
}

Descriptor open_to_read(int at, const char* name, int flags) {
  flags |= O_RDONLY | O_CLOEXEC | O_NOCTTY;
  const int number = openat(at, name, flags | O_NONBLOCK);
  return Descriptor(number < 0 && errno == EWOULDBLOCK ? openat(at, name, flags) : number);
}

Descriptor open_as_owner(int at, const char* name, int flags) {
  Descriptor file = open_to_read(at, name, flags);
  if (file || errno != EACCES) return file;
  struct stat status {};
  if (fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      fchmodat(at, name, status.st_mode | S_IRUSR, AT_SYMLINK_NOFOLLOW) == 0) {
    file = open_to_read(at, name, flags);
    fchmodat(at, name, status.st_mode, AT_SYMLINK_NOFOLLOW);
  }
  errno = EACCES;
  return file;
}

Descriptor create_new(int at, const char* name) {
  return Descriptor(openat(at, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

Descriptor open_folder(int at, const char* name, int flags) {
  return Descriptor(openat(at, name, O_RDONLY | O_CLOEXEC | O_DIRECTORY | flags));
}

}  // namespace sheaf::checkpoint
