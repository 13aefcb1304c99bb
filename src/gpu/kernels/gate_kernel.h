// The kernel that holds a stream until the host lets it go.
#pragma once

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

// A latch is a word that only counts up, and each gate that uses it waits for the next value. So it
// can serve another gate at once, though the stream may not have come to the last one yet.
struct Turn {
  uint64_t* latch;
  uint64_t value;
};

Status launch_gate(NativeStream stream, const Turn& turn);
Status preload_gate();

}  // namespace sheaf::gpu
