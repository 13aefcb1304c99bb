// Gathers small independent tasks into one launch. The caller has made the device current.
#pragma once

#include "gpu/footprint.h"
#include "gpu/team_kernels.h"

namespace sheaf::gpu {

class Merger {
 public:
  explicit Merger(const LaunchSite& site) : site_(site) {}

  bool is_empty() const { return n_tasks_ == 0; }
  bool has_launched() const { return has_launched_; }

  // If not, `flush` comes before `take`.
  bool has_room_for(const Task& task) const;
  // Holds a small task back, with no reference to it, and launches any other.
  Status take(const Task& task);
  Status flush();

 private:
  static constexpr size_t kMostTasks = MergedTasks::kWords / Record::kLeastWords;

  Status note(Status launched);

  const LaunchSite site_;
  bool has_launched_ = false;
  size_t n_tasks_ = 0;
  size_t n_words_ = 0;
  size_t n_blocks_ = 0;
  MergedTasks merged_{};
  Footprint footprints_[kMostTasks];

  // A task that stays alone gets the kernel that is made for it.
  Task first_{};
  const void* first_list_[kInlinePointers]{};
};

}  // namespace sheaf::gpu
