// A bounded queue from any number of posters to one executor thread.
//
// Positions only count up, modulo 2^64. A poster claims the next one, fills its entry and publishes
// it. The entry stays claimed until its work is done, so the depth bounds all unfinished work.
#pragma once

#include <atomic>
#include <memory>

#include "core/work_queue.h"
#include "trace/trace.h"

namespace sheaf {

// Two lines, since processors fetch them in pairs.
constexpr size_t kFalseSharingBytes = 128;

class BoundedQueue {
 public:
  // Tasks, or with none, an event to wait for.
  struct Entry {
    const Event* event() const {
      return tasks.size() == 0 ? static_cast<const Event*>(owned.get()) : nullptr;
    }

    Batch tasks;
    std::shared_ptr<const void>
        owned;  // the event, or what the tasks need besides the entry's room
  };

  static constexpr size_t kStorageBytes = kInlineBytes;

  explicit BoundedQueue(size_t depth, uint64_t start = 0)
      : depth_(depth),
        mask_(round_up(depth) - 1),
        storages_(new Storage[mask_ + 1]),
        slots_(new Slot[mask_ + 1]),
        tail_(start),
        limit_(start + depth),
        done_(start) {
    for (size_t i = 0; i <= mask_; ++i) slots_[i].stamp.store(start, std::memory_order_relaxed);
  }

#ifndef SHEAF_NO_TRACING
  void keep_ranges() { ranges_ = std::make_unique<trace::Handover[]>(mask_ + 1); }
  // The range of that entry's wait, or nullptr while tracing is off.
  SHEAF_WRAPPER trace::Handover* range(uint64_t position) {
    return ranges_ != nullptr ? &ranges_[position & mask_] : nullptr;
  }
#endif

  size_t depth() const { return depth_; }
  // Both are seq_cst, as Signal asks. `done` acquires the results that `set_done` released.
  uint64_t tail() const { return tail_.load(); }
  uint64_t done() const { return done_.load(); }

  // ---- For posters ----

  // Returns false if the queue is full.
  bool try_claim(uint64_t* position) {
    uint64_t tail = tail_.load(std::memory_order_relaxed);
    do {
      // `limit_` spares posters the executor's line, and passes on what they acquired from it.
      if (!precedes(tail, limit_.load(std::memory_order_acquire))) {
        const uint64_t limit = done() + depth_;
        if (!precedes(tail, limit)) return false;
        limit_.store(limit, std::memory_order_release);
      }
    } while (!tail_.compare_exchange_weak(tail, tail + 1));
    *position = tail;
    if (precedes(tail + kLookAhead, limit_.load(std::memory_order_relaxed))) {
      prefetch_for_writing(slots_[(tail + kLookAhead) & mask_]);
    }
    return true;
  }

  Entry& entry(uint64_t position) { return slots_[position & mask_].entry; }

  // Memory of that entry's own, for up to kStorageBytes.
  void* storage(uint64_t position, size_t bytes) {
    if (bytes <= sizeof(Slot::small_storage)) return slots_[position & mask_].small_storage;
    return storages_[position & mask_].bytes;
  }

  void publish(uint64_t position) {
    slots_[position & mask_].stamp.store(position + 1, std::memory_order_release);  // for `peek`
  }

  // ---- For the executor thread ----

  // nullptr until that position is published.
  Entry* peek(uint64_t position) {
    Slot& slot = slots_[position & mask_];
    return slot.stamp.load(std::memory_order_acquire) == position + 1 ? &slot.entry : nullptr;
  }

  // Everything before `position` is done, and its entries are free.
  void set_done(uint64_t position) { done_.store(position); }

 private:
  struct alignas(kFalseSharingBytes) Slot {
    std::atomic<uint64_t> stamp;  // one past the position that was last published here
    Entry entry;
    // The rest of the slot, which a strided reduction fits.
    std::byte small_storage[kFalseSharingBytes - sizeof stamp - sizeof entry];
  };

  // Left untouched, and so not resident, until it is needed.
  struct alignas(64) Storage {
    std::byte bytes[kStorageBytes];
  };

  // The executor's thread has read each free slot, and taking it back from that core would
  // otherwise be most of a post's time.
  static constexpr uint64_t kLookAhead = 4;
  static void prefetch_for_writing(const Slot& slot) {
    for (size_t offset = 0; offset < sizeof slot; offset += 64) {
      const char* line = reinterpret_cast<const char*>(&slot) + offset;
#ifdef __x86_64__
      asm("prefetchw (%0)" : : "r"(line));  // for the baseline, the builtin only prefetches to read
#else
      __builtin_prefetch(line, 1);
#endif
    }
  }

  static bool precedes(uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b) < 0; }

  static size_t round_up(size_t depth) {
    size_t slots = 1;
    while (slots < depth) slots *= 2;
    return slots;
  }

  const size_t depth_;
  const size_t mask_;
  const std::unique_ptr<Storage[]> storages_;
  const std::unique_ptr<Slot[]> slots_;
  SHEAF_TRACED(std::unique_ptr<trace::Handover[]> ranges_;)

  alignas(kFalseSharingBytes) std::atomic<uint64_t> tail_;
  std::atomic<uint64_t> limit_;  // the first position known to be beyond the depth
  alignas(kFalseSharingBytes) std::atomic<uint64_t> done_;
};

}  // namespace sheaf
