#include "gpu/kernels/dispatch_kernels.h"

#include <sheaf/kernel/loop.h>

#include "gpu/kernels/device_timer.h"

namespace sheaf::gpu {
namespace {

constexpr unsigned kThreads = 256;

// ---- The dispatcher ----

// Shifted loads serve any alignment, and with no margin they do just what aligned ones would.
// Inlined into one function, all the reductions take minutes to compile.
template <class R>
SHEAF_DEVICE_NOINLINE void fold_record() {
  const auto& record = vendor::block_shared<Record>();
  const size_t part = static_cast<int>(vendor::block_index()) - record.first_block;
  kernel::fold_share<R, kernel::Shifted>(
      record.task.fold, record.sources(), kernel::split_task<R>(record.task.fold, record.margin),
      part * kThreads + vendor::index_in_block(), size_t{record.blocks} * kThreads);
}

template <class... Rs>
SHEAF_DEVICE void dispatch(uint32_t wanted, kernel::List<Rs...>) {
  uint32_t position = 0;
  static_cast<void>(((wanted == position++ && (fold_record<Rs>(), true)) || ...));
}

// The block copies a record's words, then runs it.
template <class ReadWord>
SHEAF_DEVICE void run_record(size_t words, ReadWord read_word) {
  auto& record = vendor::block_shared<Record>();
  for (size_t i = vendor::index_in_block(); i < words; i += kThreads) {
    const uint64_t word = read_word(i);
    __builtin_memcpy(reinterpret_cast<uint64_t*>(&record) + i, &word, sizeof word);
  }
  vendor::block_barrier();
  dispatch(record.task.fold.reduction, kernel::Reductions{});
}

// ---- The merged kernel ----

SHEAF_KERNEL(kThreads, 2)
void merged_kernel(const MergedTasks tasks) {
  const size_t start = tasks.record_of_block[vendor::block_index()];
  const size_t rest = MergedTasks::kWords - start;
  run_record(rest < Record::kMaxWords ? rest : Record::kMaxWords,
             [&](size_t i) { return tasks.words[start + i]; });
}

// ---- The persistent kernel ----

// One thread of the block writes this, and the others read it after a barrier.
struct Cursor {
  uint64_t born;
  uint32_t done;
  uint32_t posted;
  uint32_t slot;
  bool leaves;
  SHEAF_TRACED(kernel::DeviceTimer timer;)
};

// Polls until more is posted, or it is time to leave. Nothing is lost by leaving at any moment: the
// host looks at `left` for as long as it has records unfinished.
SHEAF_DEVICE void await_records(const PersistentLaunch& launch, const Ring& ring, Cursor& cursor) {
  const uint64_t since = vendor::clock_ticks();
  for (uint64_t now = since;
       now - since < launch.idle_ticks && now - cursor.born < launch.lifetime_ticks;
       now = vendor::clock_ticks()) {
    const uint64_t command = vendor::load_relaxed(&ring.command);
    if (command == Ring::command_for(launch.epoch, cursor.done)) continue;
    if (command >> 32 != launch.epoch) return;
    // Makes the records visible, and drops any stale copy of their payloads.
    vendor::acquire(&ring.command);
    cursor.posted = static_cast<uint32_t>(command);
    return;
  }
}

SHEAF_DEVICE void find_next_record(const PersistentLaunch& launch, Ring& ring, Cursor& cursor) {
  if (cursor.done == cursor.posted) await_records(launch, ring, cursor);
  cursor.leaves = cursor.done == cursor.posted;
  cursor.slot = cursor.done % Ring::kSlots;
  if (cursor.leaves) vendor::store_release(&ring.left, launch.epoch);
  SHEAF_TRACED(cursor.timer.start(launch.times_records));
}

// A barrier directly follows each `if (leads)`. A compiler may join two that have none between
// them, and on AMD the other threads then loop through the barriers without their leader.
SHEAF_KERNEL(kThreads, 2)
void persistent_kernel(const PersistentLaunch launch) {
  Ring& ring = launch.rings[vendor::block_index()];
  auto& cursor = vendor::block_shared<Cursor>();
  const bool leads = vendor::index_in_block() == 0;
  if (leads) {
    cursor.born = vendor::clock_ticks();
    cursor.done = static_cast<uint32_t>(vendor::load_relaxed(&ring.done));
    cursor.posted = launch.posted[vendor::block_index()];
    find_next_record(launch, ring, cursor);
  }
  vendor::block_barrier();
  while (!cursor.leaves) {
    // The block reads the whole slot: to read its length first would cost another trip across the
    // bus.
    const auto* words = reinterpret_cast<const uint64_t*>(&ring.slots[cursor.slot]);
    run_record(Record::kMaxWords, [&](size_t i) { return vendor::load_relaxed(words + i); });
    vendor::block_barrier();
    if (leads) {
      SHEAF_TRACED(cursor.timer.stop(launch.times_records, &ring.ticks[cursor.slot]));
      vendor::store_release(&ring.done, ++cursor.done);
      find_next_record(launch, ring, cursor);
    }
    vendor::block_barrier();
  }
}

}  // namespace

Status launch_merged(const LaunchSite& site, unsigned blocks, const MergedTasks& tasks) {
  return site.launch(merged_kernel, blocks, kThreads, tasks);
}

Status launch_persistent(const LaunchSite& site, unsigned blocks, const PersistentLaunch& launch) {
  return site.launch(persistent_kernel, blocks, kThreads, launch);
}

Status preload_dispatch() {
  SHEAF_TRY(preload(merged_kernel));
  return preload(persistent_kernel);
}

}  // namespace sheaf::gpu
