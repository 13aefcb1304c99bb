#include "sim/device.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>

namespace sim {
namespace {

thread_local size_t current_thread = 0;
thread_local size_t grid_threads = 0;

std::atomic<simError_t> device_fault{simSuccess};
std::atomic<long> calls_until_failure{-1};
std::atomic<simError_t> planned_error{simSuccess};
std::vector<Range> allowed_ranges;

bool trap(simError_t error) {
  device_fault = error;
  return false;
}

}  // namespace

size_t thread_index() { return current_thread; }
size_t thread_count() { return grid_threads; }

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
  // Even and odd blocks go through their threads in opposite orders, so that a kernel which counts
  // on either order gives a wrong result.
  const auto run_blocks = [&](unsigned parity) {
    grid_threads = size_t{blocks} * threads;
    for (size_t block = parity; block < blocks; block += 2) {
      for (unsigned i = 0; i < threads; ++i) {
        current_thread = block * threads + (parity == 0 ? threads - 1 - i : i);
        thread();
      }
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
}

}  // namespace sim
