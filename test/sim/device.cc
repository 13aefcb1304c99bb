#include "sim/device.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

namespace sim {
namespace {

class Team {
 public:
  Team() { std::memset(memory, 0xA5, sizeof memory); }

  void barrier() {
    std::unique_lock<std::mutex> lock(mutex_);
    const size_t all_here = (arrivals_++ / kTeamThreads + 1) * kTeamThreads;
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
  Team* team;
};
thread_local Identity self{};

std::atomic<simError_t> device_fault{simSuccess};
std::atomic<long> calls_until_failure{-1};
std::atomic<simError_t> planned_error{simSuccess};
std::vector<Range> allowed_ranges;
std::mutex coarse_mutex;
std::vector<Range> coarse_ranges;
bool watchdog = false;

bool trap(simError_t error) {
  device_fault = error;
  return false;
}

void run_team(const std::function<void()>& body, unsigned block, unsigned blocks) {
  Team team;
  const auto run_member = [&](unsigned thread) {
    self = {block, blocks, thread, kTeamThreads, &team};
    body();
  };
  std::vector<std::thread> others;
  for (unsigned thread = 1; thread < kTeamThreads; ++thread)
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

void block_barrier() { self.team->barrier(); }
std::byte* shared_memory() { return self.team->memory; }

size_t reserve_shared(size_t bytes) {
  static std::atomic<size_t> reserved{0};
  const size_t offset = reserved.fetch_add((bytes + 15) / 16 * 16);
  if (offset + bytes > sizeof Team::memory) std::abort();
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
  const auto holds = [&](const Range& range) {
    const auto start = reinterpret_cast<uintptr_t>(range.start);
    return first >= start && first + bytes <= start + range.bytes;
  };
  return allowed_ranges.empty() ||
         std::any_of(allowed_ranges.begin(), allowed_ranges.end(), holds) ||
         trap(simErrorIllegalAddress);
}

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads) {
  const auto run_blocks = [&](unsigned parity) {
    for (unsigned block = parity; block < blocks; block += 2) {
      threads == kTeamThreads ? run_team(thread, block, blocks)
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

bool stays_fresh(const void* buffer, size_t bytes) {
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

void fence(std::vector<Range> allowed) { allowed_ranges = std::move(allowed); }

void fail_after(long calls, simError_t error) {
  planned_error = error;
  calls_until_failure = calls;
}

bool failure_is_pending() { return calls_until_failure >= 0; }

void reset() {
  device_fault = simSuccess;
  calls_until_failure = -1;
  allowed_ranges.clear();
  watchdog = false;
  const std::lock_guard<std::mutex> lock(coarse_mutex);
  coarse_ranges.clear();
}

}  // namespace sim
