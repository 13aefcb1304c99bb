// What an executor has done. sheaf_counters_t describes each count.
#pragma once

#include <atomic>
#include <cstdint>

namespace sheaf {

// A count orders nothing else, so every access is relaxed.
class Count {
 public:
  void add(uint64_t n = 1) { value_.fetch_add(n, std::memory_order_relaxed); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

// On a line of its own, away from what posters read.
struct alignas(64) Counters {
  void add_work(uint64_t n_tasks, uint64_t n_bytes) {
    tasks.add(n_tasks);
    bytes.add(n_bytes);
  }

  Count tasks;
  Count bytes;
  Count launches;
  Count relaunches;
  Count queue_waits;
  Count split_tasks;
  Count persistent_tasks;
};

}  // namespace sheaf
