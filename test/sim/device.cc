#include "sim/device.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

namespace sim {
namespace {

std::atomic<simError_t> device_fault{simSuccess};
std::atomic<long> calls_until_failure{-1};
std::atomic<simError_t> planned_error{simSuccess};
// The fence: for the start of each allowed range, the furthest end of any that starts there or
// before.
std::map<uintptr_t, uintptr_t> furthest_end;
std::mutex coarse_mutex;
std::vector<Range> coarse_ranges;
bool watchdog = false;

}  // namespace

bool trap(simError_t error) {
  device_fault = error;
  return false;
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
