// A task as data, for the kernels that can run any task: the merged one and the resident one.
#pragma once

#include <algorithm>

#include "core/custom.h"
#include "gpu/launch.h"

namespace sheaf::gpu {

struct Record {
  static constexpr size_t kHeadWords = 8;
  static constexpr size_t kLeastWords = kHeadWords + 2;
  static constexpr size_t kMostWords = kHeadWords + kInlinePointers;

  static bool can_hold(const Task& task) {
    return task.fold.n_sources <= kInlinePointers && !custom::is_custom(task.fold);
  }
  static size_t words_for(const Task& task) {
    return task.list != nullptr ? kHeadWords + task.fold.n_sources : kLeastWords;
  }
  static size_t blocks_for(const Task& task) {
    return (task.fold.bytes + kernel::kTeamBlockBytes - 1) / kernel::kTeamBlockBytes;
  }

  // Writes only the first `words_for(task)` words.
  void set(const Task& task, int first, size_t count) {
    fold = task.fold;
    stride = task.strided.stride;
    last = static_cast<uint16_t>(words_for(task) - kHeadWords - 1);
    const bool aligned = with_sources(task, [&](auto all) { return is_aligned_alike(fold, all); });
    margin = aligned ? kernel::Aligned::kMargin : kernel::Shifted::kMargin;
    first_block = static_cast<int16_t>(first);
    blocks = static_cast<uint16_t>(count);
    const void* const strided[] = {task.strided.first, task.strided.rest};
    std::copy_n(task.list != nullptr ? task.list : strided, last + 1, pointers);
  }

  Fold fold;
  size_t stride;
  uint16_t last;  // of the pointers
  uint16_t margin;
  int16_t first_block;  // these blocks of the grid share the task
  uint16_t blocks;
  const void* pointers[kInlinePointers];
};
static_assert(sizeof(Record) == Record::kMostWords * sizeof(uint64_t));

}  // namespace sheaf::gpu
