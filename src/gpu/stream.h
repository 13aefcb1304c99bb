// Work on a GPU stream, launched by the calling thread.
#pragma once

#include "core/backend.h"
#include "gpu/runtime.h"

namespace sheaf::gpu {

// Whether the stream's allocations are to suit a resident kernel.
enum class Memory { kOrdinary, kFresh };

Status open_stream(int device, NativeStream native_stream, Memory memory, Counters& counters,
                   std::unique_ptr<Stream>* stream);

}  // namespace sheaf::gpu
