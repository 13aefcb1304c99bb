#include "gpu/engine/merger.h"

#include <cstring>

namespace sheaf::gpu {
namespace {

// The task, if it is worth merging.
const ReduceTask* as_small(const Task& task) {
  const ReduceTask* reduction = Record::suitable(task);
  const bool is_small =
      reduction != nullptr && Record::blocks_for(*reduction) <= kernel::kMaxBlocksOfMergedTask;
  return is_small ? reduction : nullptr;
}

}  // namespace

bool Merger::has_room_for(const Task& task) const {
  if (is_empty()) return true;
  const ReduceTask* small = as_small(task);
  if (small == nullptr || n_words_ + Record::words_for(*small) > MergedTasks::kWords ||
      n_blocks_ + Record::blocks_for(*small) > MergedTasks::kBlocks) {
    return false;
  }
  const Footprint footprint(task);
  return std::none_of(footprints_, footprints_ + n_tasks_,
                      [&](const Footprint& other) { return footprint.conflicts_with(other); });
}

Status Merger::add(const Task& task) {
  const ReduceTask* small = as_small(task);
  if (small == nullptr) return note(launch_any(site_, task));
  const size_t blocks = Record::blocks_for(*small);
  const size_t words = Record::words_for(*small);
  Record& record = is_empty() ? first_ : latest_;
  record.set(*small, static_cast<int>(n_blocks_), blocks);
  std::memcpy(merged_.words + n_words_, &record, words * sizeof(uint64_t));
  std::fill_n(merged_.record_of_block + n_blocks_, blocks, n_words_);
  footprints_[n_tasks_++] = Footprint(task);
  n_words_ += words;
  n_blocks_ += blocks;
  return SHEAF_OK;
}

Status Merger::flush() {
  if (is_empty()) return SHEAF_OK;
  const Status status = n_tasks_ == 1
                            ? launch_task(site_, first_.task)
                            : launch_merged(site_, static_cast<unsigned>(n_blocks_), merged_);
  n_tasks_ = n_words_ = n_blocks_ = 0;
  return note(status);
}

Status Merger::note(Status launched) {
  has_launched_ |= launched == SHEAF_OK;
  return launched;
}

}  // namespace sheaf::gpu
