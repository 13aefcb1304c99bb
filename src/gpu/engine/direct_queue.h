// Work on a GPU stream, launched by the calling thread.
#pragma once

#include "core/backend.h"
#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

// Whether the queue's allocations are to suit a persistent kernel.
enum class Memory { kOrdinary, kCoherent };

Status open_direct_queue(int device, NativeStream native_stream, Memory memory, Counters& counters,
                         std::unique_ptr<WorkQueue>* queue);

}  // namespace sheaf::gpu
