#include "sim/traffic.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

namespace sim {
namespace {

std::atomic<bool> counting{false};
std::mutex mutex;
std::vector<MemoryInstruction> counted;

// An access is aligned to its width, so it lies within one sector.
size_t distinct(const std::vector<uintptr_t>& addresses, size_t unit) {
  std::set<uintptr_t> units;
  for (const uintptr_t address : addresses) units.insert(address / unit);
  return units.size();
}

}  // namespace

void start_counting() { counting = true; }
bool is_counting() { return counting; }

std::vector<MemoryInstruction> stop_counting() {
  counting = false;
  const std::lock_guard<std::mutex> lock(mutex);
  return std::exchange(counted, {});
}

void WarpTraffic::add(unsigned lane, Direction direction, bool is_active, const void* address,
                      size_t width) {
  const size_t earlier = executed_[{direction, width, lane}]++;
  const auto [place, is_new] = places_.emplace(Key{direction, width, earlier}, gathered_.size());
  if (is_new) gathered_.push_back({direction, width, {}});
  if (is_active) gathered_[place->second].addresses.push_back(reinterpret_cast<uintptr_t>(address));
}

void WarpTraffic::flush() {
  if (gathered_.empty()) return;
  const std::lock_guard<std::mutex> lock(mutex);
  for (const auto& [direction, width, addresses] : gathered_) {
    if (addresses.empty()) continue;
    counted.push_back({direction, width, addresses.size(),
                       *std::min_element(addresses.begin(), addresses.end()),
                       width * distinct(addresses, width), distinct(addresses, kSectorBytes),
                       distinct(addresses, kLineBytes)});
  }
  *this = {};
}

}  // namespace sim
