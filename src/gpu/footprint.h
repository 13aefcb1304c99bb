// The memory that a task touches, which tells whether two tasks may run at the same time.
#pragma once

#include <algorithm>

#include "core/task.h"

namespace sheaf::gpu {

class Footprint {
 public:
  Footprint() = default;

  explicit Footprint(const Task& task)
      : written_(range_at(task.fold.dst, task.fold.bytes)),
        n_read_(std::min<size_t>(task.fold.n_sources, kRanges)) {
    with_sources(task, [&](const auto& sources) {
      for (size_t j = 0; j < task.fold.n_sources; ++j) {
        const Range range = range_at(source(sources, j), task.fold.bytes);
        // The last range stretches over all further sources, which errs on the safe side.
        Range& read = read_[std::min(j, kRanges - 1)];
        read = j < kRanges
                   ? range
                   : Range{std::min(read.begin, range.begin), std::max(read.end, range.end)};
      }
    });
  }

  bool conflicts_with(const Footprint& other) const {
    return written_.overlaps(other.written_) || reads(other.written_) || other.reads(written_);
  }

 private:
  static constexpr size_t kRanges = 8;

  struct Range {
    bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }

    uintptr_t begin;
    uintptr_t end;
  };

  static Range range_at(const void* buffer, size_t bytes) {
    const auto begin = reinterpret_cast<uintptr_t>(buffer);
    return {begin, begin + bytes};
  }

  bool reads(const Range& range) const {
    return std::any_of(read_, read_ + n_read_, [&](Range read) { return read.overlaps(range); });
  }

  Range written_{};
  size_t n_read_ = 0;
  Range read_[kRanges]{};
};

}  // namespace sheaf::gpu
