// Work on one of the caller's GPU streams, launched by the calling thread.
#pragma once

#include "core/backend.h"

namespace sheaf::gpu {

Status open_stream(int device, void* native_stream, std::unique_ptr<Stream>* stream);

}  // namespace sheaf::gpu
