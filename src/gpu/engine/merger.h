// Gathers small independent tasks into one launch. The caller has made the device current.
#pragma once

#include <utility>

#include "gpu/engine/footprint.h"
#include "gpu/kernels/dispatch_kernels.h"

namespace sheaf::gpu {

class Merger {
 public:
  explicit Merger(const LaunchSite& site) : site_(site) {}

  bool is_empty() const { return n_tasks_ == 0; }
  // Whether anything was launched since the last such call.
  bool check_launched() { return std::exchange(has_launched_, false); }

  // If there is no room, `flush` must come before `add`.
  bool has_room_for(const Task& task) const;
  // Holds a small task back, with no reference to it, and launches any other.
  Status add(const Task& task);
  Status flush();

 private:
  static constexpr size_t kMaxTasks = MergedTasks::kWords / Record::kMinWords;

  Status note(Status launched);

  const LaunchSite site_;
  bool has_launched_ = false;
  size_t n_tasks_ = 0;
  size_t n_words_ = 0;
  size_t n_blocks_ = 0;
  MergedTasks merged_{};
  Footprint footprints_[kMaxTasks];

  Record first_{};  // a task that stays alone gets the kernel that is made for it
  Record latest_{};
};

}  // namespace sheaf::gpu
