// An open file or folder, and whole reads and writes of it. Each of those gives 0 or an errno.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sheaf::checkpoint {

bool is_zero(const void* bytes, size_t count);

class Descriptor {
 public:
  // Negative for none.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  // It leaves errno alone.
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

  int read(uint64_t offset, void* into, size_t count) const;
  int write(uint64_t offset, const void* from, size_t count) const;
  // For a new file that has its full size already. Blocks of zeros are left out, and take no room.
  int write_with_holes(uint64_t offset, const void* from, size_t count) const;
  // The first offset from that one that is in no hole, or `end`.
  uint64_t next_data(uint64_t offset, uint64_t end) const;
  // Of a folder, sorted. It stops when it has more than `max_names`.
  int list(size_t max_names, std::vector<std::string>* names) const;

 private:
  int number_;
};

// `at` is a folder's descriptor, or AT_FDCWD. On a failure, errno has the cause.

// It does not wait for a FIFO's writer, but does for another process to give up its lease.
Descriptor open_to_read(int at, const char* name, int flags = 0);
// The same, even if its permissions shut its owner out. They are lifted just while it is opened.
Descriptor open_as_owner(int at, const char* name, int flags);
// The name must be free, and only the owner may use the file.
Descriptor create_new(int at, const char* name);
Descriptor open_folder(int at, const char* name, int flags = O_NOFOLLOW);

}  // namespace sheaf::checkpoint
