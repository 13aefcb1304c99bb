// What lies in a group's shared memory: a preamble, and then a region for each rank.
#pragma once

#include <sched.h>
#include <sheaf/sheaf.h>

#include "core/error.h"
#include "group/flags.h"

namespace sheaf::group {

constexpr Step kSlots = 8;

// The start of a slot. A payload of a few words follows in the same cache line.
struct SlotHeader {
  std::atomic<Step> flag;
  // The flag releases the rest. They are atomic since a rank that suspects a mismatch may look at a
  // slot that it has acknowledged.
  std::atomic<uint32_t> history;  // of the calls before this one
  std::atomic<uint64_t> signature[3];
};

// Why a rank will post no more. It writes this once.
struct Farewell {
  std::atomic<bool> is_written;  // releases the rest
  Status status;                 // for the peers that need it
  Step next_step;                // which it did not post
  char message[kMessageBytes];
};

struct Preamble {
  uint64_t token[2];  // random, so that a rank knows that it has opened the right memory
  // The first rank whose call failed, plus one. It releases that rank's Farewell.
  std::atomic<uint32_t> first_failed;
  std::atomic<uint8_t> may_use_cpu[CPU_SETSIZE];  // whether any rank may run there
};

// Offsets into the memory.
class Layout {
 public:
  // Lines are fetched in pairs, and a longer payload keeps out of the pair that peers poll.
  static constexpr size_t kShortPayloadOffset = sizeof(SlotHeader);
  static constexpr size_t kMaxShortPayload = 128 - kShortPayloadOffset;
  static constexpr size_t kPayloadOffset = 128;

  // Every step has a flag to read from each rank, so many ranks need longer steps.
  explicit constexpr Layout(unsigned ranks)
      : ranks_(ranks), capacity_(ranks <= 64 ? 64 << 10 : 240 << 10) {}

  constexpr size_t capacity() const { return capacity_; }  // of a slot's payload
  constexpr size_t region_bytes() const { return kFarewellBytes + kSlots * slot_bytes(); }
  constexpr size_t region(unsigned rank) const { return kPreambleBytes + rank * region_bytes(); }
  constexpr size_t total_bytes() const { return region(ranks_); }
  constexpr size_t slot(unsigned rank, Step step) const {
    return region(rank) + kFarewellBytes + step % kSlots * slot_bytes();
  }

 private:
  static constexpr size_t kPreambleBytes = 128 + CPU_SETSIZE;
  // With this, regions are an odd number of line pairs apart, and so spread over the cache's sets.
  static constexpr size_t kFarewellBytes = 7 * 128;
  static_assert(sizeof(Preamble) <= kPreambleBytes && sizeof(Farewell) <= kFarewellBytes);

  constexpr size_t slot_bytes() const { return kPayloadOffset + capacity_; }

  unsigned ranks_;
  size_t capacity_;
};

static_assert(sizeof(SlotHeader) == 32 && Layout(SHEAF_MAX_GROUP_RANKS).region_bytes() <= 2 << 20);

}  // namespace sheaf::group
