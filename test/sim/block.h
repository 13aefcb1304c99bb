// The threads of a simulated kernel: whole blocks, in warps of 32 or 64.
//
// A block's threads take turns on one real thread, each until it reaches a shuffle or a barrier.
// Even and odd blocks go through them in opposite orders, so a kernel that counts on either gives a
// wrong result. A barrier or shuffle that some thread misses faults the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "sim/traffic.h"

#pragma GCC visibility push(default)
namespace sim {

// ---- For kernels ----

size_t thread_index();
size_t thread_count();
unsigned block_count();
unsigned block_index();
unsigned index_in_block();

void block_barrier(int id);
// Replaces the words with those of that lane, among the caller's 32 neighbouring threads.
void shuffle(uint32_t* words, size_t count, unsigned lane);

size_t reserve_shared(size_t bytes);  // gives an offset, the same in every block
std::byte* shared_memory();

// One lane's part in a load or store. Gives whether it is to go ahead.
bool access(Direction direction, bool is_active, const void* address, size_t bytes);

// ---- For the runtime ----

// Two blocks run at a time.
void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads);

}  // namespace sim
#pragma GCC visibility pop
