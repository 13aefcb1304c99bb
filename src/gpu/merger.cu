#include "gpu/merger.h"

#include <cstring>

namespace sheaf::gpu {
namespace {

bool is_small(const Task& task) {
  return Record::can_hold(task) && Record::blocks_for(task) <= kernel::kMostBlocksOfMergedTask;
}

}  // namespace

bool Merger::has_room_for(const Task& task) const {
  if (is_empty()) return true;
  if (!is_small(task) || n_words_ + Record::words_for(task) > MergedTasks::kWords ||
      n_blocks_ + Record::blocks_for(task) > MergedTasks::kBlocks) {
    return false;
  }
  const Footprint footprint(task);
  return std::none_of(footprints_, footprints_ + n_tasks_,
                      [&](const Footprint& other) { return footprint.conflicts_with(other); });
}

Status Merger::take(const Task& task) {
  if (!is_small(task)) return note(launch_task(site_, task));
  if (is_empty()) {
    first_ = task;
    if (task.list != nullptr) first_.list = first_list_;
    std::copy_n(task.list, task.listed_pointers(), first_list_);
  }
  const size_t blocks = Record::blocks_for(task);
  const size_t words = Record::words_for(task);
  Record record;
  record.set(task, static_cast<int>(n_blocks_), blocks);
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
                            ? launch_task(site_, first_)
                            : launch_merged(site_, static_cast<unsigned>(n_blocks_), merged_);
  n_tasks_ = n_words_ = n_blocks_ = 0;
  return note(status);
}

Status Merger::note(Status launched) {
  has_launched_ |= launched == SHEAF_OK;
  return launched;
}

}  // namespace sheaf::gpu
