#include "cpu/simd/scratch.h"

#include <atomic>

#include "core/fork.h"

namespace sheaf::cpu {
namespace {

// The generation of the process that holds each block, or 0. So a child of fork finds them all
// free. Claiming a block acquires what its last holder released.
std::atomic<unsigned> holders[Scratch::kBlocks];
alignas(64) unsigned char blocks[Scratch::kBlocks][Scratch::kBytes];

size_t claim_block() {
  const unsigned own = process_generation;
  size_t block = 0;
  while (block < Scratch::kBlocks &&
         (holders[block].load(std::memory_order_relaxed) == own ||
          holders[block].exchange(own, std::memory_order_acquire) == own)) {
    ++block;
  }
  return block;
}

}  // namespace

Scratch::Scratch() : block_(claim_block()) {}

Scratch::~Scratch() {
  if (block_ != kBlocks) holders[block_].store(0, std::memory_order_release);
}

void* Scratch::get() const { return block_ != kBlocks ? blocks[block_] : nullptr; }

}  // namespace sheaf::cpu
