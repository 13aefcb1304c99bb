#include "sim/device.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

namespace sim {
namespace {

class Block {
 public:
  Block() { std::memset(memory, 0xA5, sizeof memory); }

  void barrier() {
    std::unique_lock<std::mutex> lock(mutex_);
    const size_t all_here = (arrivals_++ / kBarrierBlockThreads + 1) * kBarrierBlockThreads;
    if (arrivals_ == all_here) arrived_.notify_all();
    arrived_.wait(lock, [&] { return arrivals_ >= all_here; });
  }

  alignas(16) std::byte memory[48 << 10];

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  size_t arrivals_ = 0;
};

struct Identity {
  unsigned block, blocks, thread, threads;
  Block* shared;
};
thread_local Identity self{};

std::atomic<simError_t> device_fault{simSuccess};
std::atomic<long> calls_until_failure{-1};
std::atomic<simError_t> planned_error{simSuccess};
// The fence: for the start of each allowed range, the furthest end of any that starts there or
// before.
std::map<uintptr_t, uintptr_t> furthest_end;
std::mutex coarse_mutex;
std::vector<Range> coarse_ranges;
bool watchdog = false;

bool trap(simError_t error) {
  device_fault = error;
  return false;
}

void run_with_barrier(const std::function<void()>& body, unsigned block, unsigned blocks) {
  Block block_state;
  const auto run_member = [&](unsigned thread) {
    self = {block, blocks, thread, kBarrierBlockThreads, &block_state};
    body();
  };
  std::vector<std::thread> others;
  for (unsigned thread = 1; thread < kBarrierBlockThreads; ++thread)
    others.emplace_back(run_member, thread);
  run_member(0);
  for (std::thread& other : others) other.join();
}

// Even and odd blocks go through their threads in opposite orders, so that a kernel which counts on
// either order gives a wrong result.
void run_in_turn(const std::function<void()>& body, unsigned block, unsigned blocks,
                 unsigned threads) {
  for (unsigned i = 0; i < threads; ++i) {
    self = {block, blocks, block % 2 == 0 ? threads - 1 - i : i, threads, nullptr};
    body();
  }
}

}  // namespace

size_t thread_index() { return size_t{self.block} * self.threads + self.thread; }
size_t thread_count() { return size_t{self.blocks} * self.threads; }
unsigned block_count() { return self.blocks; }
unsigned block_index() { return self.block; }
unsigned index_in_block() { return self.thread; }

void block_barrier() { self.shared->barrier(); }
std::byte* shared_memory() { return self.shared->memory; }

size_t reserve_shared(size_t bytes) {
  static std::atomic<size_t> reserved{0};
  const size_t offset = reserved.fetch_add((bytes + 15) / 16 * 16);
  if (offset + bytes > sizeof Block::memory) std::abort();
  return offset;
}

void doze() { std::this_thread::yield(); }

uint64_t clock_ticks() {
  doze();
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

bool may_access(const void* address, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  if ((first & (bytes - 1)) != 0) return trap(simErrorMisalignedAddress);
  if (furthest_end.empty()) return true;
  const auto after = furthest_end.upper_bound(first);
  return (after != furthest_end.begin() && first + bytes <= std::prev(after)->second) ||
         trap(simErrorIllegalAddress);
}

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads) {
  const auto run_blocks = [&](unsigned parity) {
    for (unsigned block = parity; block < blocks; block += 2) {
      threads == kBarrierBlockThreads ? run_with_barrier(thread, block, blocks)
                                      : run_in_turn(thread, block, blocks, threads);
    }
  };
  std::thread odd_blocks;
  if (blocks > 1) odd_blocks = std::thread(run_blocks, 1);
  run_blocks(0);
  if (odd_blocks.joinable()) odd_blocks.join();
}

simError_t fault() { return device_fault; }

simError_t next_call() {
  if (calls_until_failure >= 0 && calls_until_failure-- == 0) return planned_error;
  return simSuccess;
}

bool is_coherent(const void* buffer, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(buffer);
  const std::lock_guard<std::mutex> lock(coarse_mutex);
  return std::all_of(coarse_ranges.begin(), coarse_ranges.end(), [&](const Range& range) {
    const auto coarse = reinterpret_cast<uintptr_t>(range.start);
    return first + bytes <= coarse || first >= coarse + range.bytes;
  });
}

bool has_watchdog() { return watchdog; }

void make_coarse(Range range) {
  const std::lock_guard<std::mutex> lock(coarse_mutex);
  coarse_ranges.push_back(range);
}

void make_fine(const void* start) {
  const std::lock_guard<std::mutex> lock(coarse_mutex);
  const auto starts_there = [&](const Range& range) { return range.start == start; };
  coarse_ranges.erase(std::remove_if(coarse_ranges.begin(), coarse_ranges.end(), starts_there),
                      coarse_ranges.end());
}

void add_watchdog() { watchdog = true; }

void fence(const std::vector<Range>& allowed) {
  furthest_end.clear();
  for (const Range& range : allowed) {
    const auto start = reinterpret_cast<uintptr_t>(range.start);
    furthest_end[start] = std::max(furthest_end[start], start + range.bytes);
  }
  uintptr_t furthest = 0;
  for (auto& [start, end] : furthest_end) end = furthest = std::max(furthest, end);
}

void fail_after(long calls, simError_t error) {
  planned_error = error;
  calls_until_failure = calls;
}

bool failure_is_pending() { return calls_until_failure >= 0; }

void reset() {
  device_fault = simSuccess;
  calls_until_failure = -1;
  furthest_end.clear();
  watchdog = false;
  const std::lock_guard<std::mutex> lock(coarse_mutex);
  coarse_ranges.clear();
}

}  // namespace sim
