// Keeps Sheaf's streams out of the hardware queues that closed gates have stopped.
//
// Streams share a few hardware queues, and each queue starts its work in order. Whatever waits
// behind a gate therefore holds up every stream of its queue. Were one of those Sheaf's, the tasks
// would never finish, and so the gate would never be opened.
#pragma once

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

// The priority for a stream of Sheaf's.
Status own_priority(bool is_urgent, int* priority);

// A closed gate's permission to stop the queue of its stream.
class QueueClaim {
 public:
  QueueClaim() = default;
  QueueClaim(const QueueClaim&) = delete;
  QueueClaim& operator=(const QueueClaim&) = delete;
  ~QueueClaim() { release(); }

  // Once only, with the device current. SHEAF_ERR_UNSUPPORTED if Sheaf might be left no queue.
  Status take(int device, NativeStream stream);
  // Any thread may call this, any number of times.
  void release();

 private:
  int device_ = -1;
  NativeStream stream_ = nullptr;
};

}  // namespace sheaf::gpu
