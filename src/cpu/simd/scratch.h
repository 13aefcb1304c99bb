// A block of working memory, lent from a static pool: a direct call must not allocate, and may be
// made on a small stack.
#pragma once

#include <cstddef>

namespace sheaf::cpu {

class Scratch {
 public:
  static constexpr size_t kBytes = 16 << 10;
  // More threads than it takes to use up a memory's bandwidth. A block costs no page until it is
  // used.
  static constexpr size_t kBlocks = 256;

  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Aligned to a cache line, or nullptr if other threads hold every block.
  void* get() const;

 private:
  size_t block_;  // kBlocks if there is none
};

}  // namespace sheaf::cpu
