// Keeps Sheaf's streams out of the hardware queues that closed gates have stopped.
//
// Streams share a few hardware queues, and each queue starts its work in order. Whatever waits
// behind a gate therefore holds up every stream of its queue. Were one of those Sheaf's, the tasks
// would never finish, and so the gate would never be opened.
#pragma once

#include <utility>

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

// The priority for a stream of Sheaf's.
Status own_priority(bool is_urgent, int* priority);

// A handle, and its `thread_of`.
using StreamKey = std::pair<NativeStream, uint64_t>;

// A closed gate's permission to stop the queue of its stream.
class QueueClaim {
 public:
  QueueClaim() = default;
  QueueClaim(const QueueClaim&) = delete;
  QueueClaim& operator=(const QueueClaim&) = delete;
  ~QueueClaim() { release(); }

  // Once only, with the device current. SHEAF_ERR_UNSUPPORTED if Sheaf might be left no queue.
  Status acquire(int device, NativeStream stream);
  // Any thread may call this, any number of times.
  void release();

 private:
  int device_ = -1;
  StreamKey stream_;
};

}  // namespace sheaf::gpu
