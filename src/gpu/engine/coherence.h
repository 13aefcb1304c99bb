// Whether a kernel that is already running sees a task's memory as it is, and not a stale copy.
#pragma once

#include <vector>

#include "core/task.h"
#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

class Coherence {
 public:
  // For kernels on that device.
  Status start(int device);

  // Returns whether the task is safe, having flushed a network card's writes if that makes it so.
  // The caller has made the device current.
  bool make_visible(const Task& task) const;

 private:
  enum class Visibility { kAtOnce, kAfterFlush, kNever };

  Visibility visibility_of(const Range& buffer) const;

  std::vector<Visibility> rdma_writes_;  // to the memory of each GPU
  bool sees_all_rdma_writes_ = true;
};

}  // namespace sheaf::gpu
