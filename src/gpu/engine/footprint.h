// A summary of a task's ranges, which tells whether two tasks may run at the same time.
#pragma once

#include <algorithm>

#include "core/task.h"

namespace sheaf::gpu {

class Footprint {
 public:
  Footprint() = default;

  explicit Footprint(const Task& task) {
    all_of_ranges(task, [this](const Range& range) {
      if (size_ < kMaxRanges) {
        ranges_[size_++] = range;
      } else {
        stretch_last_over(range);
      }
      return true;
    });
  }

  bool conflicts_with(const Footprint& other) const {
    return writes_to(other) || other.writes_to(*this);
  }

 private:
  static constexpr size_t kMaxRanges = 9;

  // The last range comes to cover all further ones, which errs on the safe side.
  void stretch_last_over(const Range& range) {
    Range& last = ranges_[kMaxRanges - 1];
    const uintptr_t start = std::min(last.start, range.start);
    const uintptr_t end = std::max(last.start + last.span(), range.start + range.span());
    last = {range.is_written() ? range.role : last.role, last.operand, start, end - start};
  }

  bool writes_to(const Footprint& other) const {
    return std::any_of(ranges_, ranges_ + size_, [&](const Range& own) {
      return own.is_written() &&
             std::any_of(other.ranges_, other.ranges_ + other.size_,
                         [&](const Range& range) { return overlap(own, range); });
    });
  }

  size_t size_ = 0;
  Range ranges_[kMaxRanges]{};
};

}  // namespace sheaf::gpu
