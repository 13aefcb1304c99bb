// Sheaf's own streams.
//
// To create a stream, a runtime may wait for the whole device, and so for any closed gate. So
// streams are made ahead of need, and kept for reuse until the process ends.
#pragma once

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

enum class StreamUse { kTasks, kMemoryCalls };

struct ReturnStream {
  void operator()(NativeStream stream) const;
};
// Its owner leaves it idle.
using PooledStream = std::unique_ptr<std::remove_pointer_t<NativeStream>, ReturnStream>;

// For both calls, the caller has made the device current.
Status claim_stream(int device, StreamUse use, PooledStream* stream);
// Makes the streams of a device's first two executors.
Status reserve_streams(int device);

}  // namespace sheaf::gpu
