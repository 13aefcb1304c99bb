// A task's record, as the merged and the persistent kernel read it.
#pragma once

#include "core/custom.h"
#include "gpu/kernels/launch.h"

namespace sheaf::gpu {

// The task, stored as in a queue, behind one word that says which blocks share it.
struct Record {
  static constexpr size_t kMinWords = 1 + sizeof(ReduceTask) / sizeof(uint64_t);
  static constexpr size_t kMaxWords = kMinWords + kInlinePointers;

  // The task as a reduction that those kernels can run, or nullptr.
  static const ReduceTask* suitable(const Task& task) {
    return with_kind(task, [](const auto& own) { return if_suitable(own); });
  }
  static const ReduceTask* if_suitable(const ReduceTask& task) {
    return !custom::is_custom(task.fold) && task.fold.n_sources <= kInlinePointers ? &task
                                                                                   : nullptr;
  }
  static const ReduceTask* if_suitable(const SumTask&) { return nullptr; }
  static const ReduceTask* if_suitable(const TotalTask&) { return nullptr; }
  static const ReduceTask* if_suitable(const CodingTask&) { return nullptr; }
  static size_t words_for(const ReduceTask& task) { return kMinWords + task.list_size; }
  static size_t blocks_for(const ReduceTask& task) {
    return (task.fold.bytes + kernel::kDispatchBlockBytes - 1) / kernel::kDispatchBlockBytes;
  }

  // Writes only the first `words_for(given)` words.
  void set(const ReduceTask& given, int first, size_t count) {
    margin = is_aligned_alike(given) ? kernel::Aligned::kMargin : kernel::Shifted::kMargin;
    first_block = static_cast<int16_t>(first);
    blocks = static_cast<uint16_t>(count);
    Batch(&given, 1).store(&task);
  }

  // The task's own `list` is an address of the host's. Two strided pointers serve as a list.
  SHEAF_DEVICE kernel::ListedThenStrided sources() const {
    if (task.list_size != 0) return {list, task.list_size - 1, 0};
    return {reinterpret_cast<const void* const*>(&task.strided), 1, task.strided.stride};
  }

  uint16_t margin;
  int16_t first_block;  // these blocks of the grid share the task
  uint16_t blocks;
  ReduceTask task;
  const void* list[kInlinePointers];
};
static_assert(sizeof(Record) == Record::kMaxWords * sizeof(uint64_t));

}  // namespace sheaf::gpu
