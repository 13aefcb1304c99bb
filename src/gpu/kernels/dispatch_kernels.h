// The two kernels that can run any built-in reduction. In both, a block reads a Record and does its
// share.
#pragma once

#include "gpu/kernels/record.h"
#include "trace/annotate.h"

namespace sheaf::gpu {

// ---- The merged kernel: independent tasks, whose records travel in its parameters ----

struct MergedTasks {
  static constexpr size_t kBlocks = 256;
  static constexpr size_t kWords = 448;

  uint16_t record_of_block[kBlocks];  // where it starts in `words`
  uint64_t words[kWords];
};
static_assert(sizeof(MergedTasks) <= kMaxParameterBytes);

Status launch_merged(const LaunchSite& site, unsigned blocks, const MergedTasks& tasks);

// ---- The persistent kernel: each block takes records from a ring of its own ----
//
// Blocks never wait for each other, so they need not all be running. Each word has one writer,
// since a read-modify-write across the bus is not atomic everywhere. Counts and epochs wrap at 32
// bits.

struct Ring {
  static constexpr uint32_t kSlots = 32;

  static SHEAF_INLINE uint64_t command_for(uint32_t epoch, uint32_t posted) {
    return uint64_t{epoch} << 32 | posted;
  }

  // The host's: the count of records posted, for the launch of that epoch alone. It releases them.
  alignas(128) uint64_t command;
  // The block's: the count of records finished, which releases their results and their slots,
  alignas(128) uint64_t done;
  // and the epoch of the last launch to leave.
  uint64_t left;
  SHEAF_TRACED(uint64_t ticks[kSlots];)  // that each record took, if the launch times them
  alignas(128) Record slots[kSlots];
};

// A block runs what had been posted at its launch, whatever else happens. It then takes more until
// its epoch has passed, it has been idle for long, or it is old.
struct PersistentLaunch {
  static constexpr unsigned kMaxBlocks = 64;

  Ring* rings;
  uint64_t idle_ticks;
  uint64_t lifetime_ticks;
  uint32_t epoch;
  SHEAF_TRACED(bool times_records;)
  uint32_t posted[kMaxBlocks];  // the count posted to each ring at the time of the launch
};

Status launch_persistent(const LaunchSite& site, unsigned blocks, const PersistentLaunch& launch);

Status preload_dispatch();

}  // namespace sheaf::gpu
