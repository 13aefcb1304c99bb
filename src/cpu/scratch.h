// A block of working memory, lent from a static pool: a direct call must not allocate, and may be
// made on a small stack.
#pragma once

#include <cstddef>

namespace sheaf::cpu {

class Scratch {
 public:
  static constexpr size_t kBytes = 32 << 10;
  // More threads than it takes to use up a memory's bandwidth. A block costs no page until it is
  // used.
  static constexpr size_t kBlocks = 256;

  // What to do if other threads hold every block.
  struct GoWithout {};
  struct Wait {};

  explicit Scratch(GoWithout);
  explicit Scratch(Wait);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Aligned to a cache line, or nullptr.
  void* get() const;

 private:
  size_t block_;  // kBlocks if there is none
};

}  // namespace sheaf::cpu
