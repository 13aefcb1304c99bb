// Room for a tile of accumulators. It is static, since a direct reduce must not allocate, and may
// be called on a small stack.
#pragma once

#include <atomic>
#include <cstddef>

namespace sheaf::cpu {

class Tile {
 public:
  static constexpr size_t kBytes = 16 << 10;

  Tile() {
    for (size_t i = 0; i < kCount && held_ == kCount; ++i) {
      if (!is_held_[i].exchange(true, std::memory_order_acquire)) held_ = i;
    }
  }
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  ~Tile() {
    if (held_ != kCount) is_held_[held_].store(false, std::memory_order_release);
  }

  // nullptr if other threads have them all.
  void* room() const { return held_ != kCount ? rooms_[held_] : nullptr; }

 private:
  // More threads than it takes to use up a memory's bandwidth. One that is never held costs no
  // page.
  static constexpr size_t kCount = 64;
  static inline std::atomic<bool> is_held_[kCount];
  alignas(64) static inline unsigned char rooms_[kCount][kBytes];

  size_t held_ = kCount;
};

}  // namespace sheaf::cpu
