// A gate: an event that tells when the stream has come, then a kernel that waits for the host.
#pragma once

#include "core/work_queue.h"

namespace sheaf::gpu {

Status create_gate(int device, void* native_stream, std::unique_ptr<Gate>* gate);

}  // namespace sheaf::gpu
