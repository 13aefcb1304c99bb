// The vendor's event, behind the core's interface.
#pragma once

#include "core/work_queue.h"

namespace sheaf::gpu {

Status create_event(int device, std::unique_ptr<Event>* event);

}  // namespace sheaf::gpu
