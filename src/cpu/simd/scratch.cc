#include "cpu/simd/scratch.h"

#include <pthread.h>

#include <atomic>

namespace sheaf::cpu {
namespace {

// Taking a block acquires what its last holder released.
std::atomic<bool> is_held[Scratch::kBlocks];
alignas(64) unsigned char blocks[Scratch::kBlocks][Scratch::kBytes];

size_t claim_block() {
  size_t block = 0;
  while (block < Scratch::kBlocks && (is_held[block].load(std::memory_order_relaxed) ||
                                      is_held[block].exchange(true, std::memory_order_acquire))) {
    ++block;
  }
  return block;
}

// A child of fork lacks the threads that held blocks.
[[gnu::constructor]] void free_blocks_after_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    for (std::atomic<bool>& held : is_held) held.store(false, std::memory_order_relaxed);
  });
}

}  // namespace

Scratch::Scratch() : block_(claim_block()) {}

Scratch::~Scratch() {
  if (block_ != kBlocks) is_held[block_].store(false, std::memory_order_release);
}

void* Scratch::get() const { return block_ != kBlocks ? blocks[block_] : nullptr; }

}  // namespace sheaf::cpu
