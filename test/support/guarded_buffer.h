#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace sheaf::test {

// Memory with an inaccessible page on each side.
class GuardedBuffer {
 public:
  static constexpr size_t kBytes = 65536;  // a whole number of pages on any system

  GuardedBuffer()
      : map_(static_cast<uint8_t*>(
            mmap(nullptr, 3 * kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (mprotect(begin(), kBytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(map_, 3 * kBytes); }

  uint8_t* begin() const { return map_ + kBytes; }
  uint8_t* place(size_t bytes, bool at_end) const {
    return begin() + (at_end ? kBytes - bytes : 0);
  }

 private:
  uint8_t* map_;
};

}  // namespace sheaf::test
