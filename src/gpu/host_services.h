#pragma once

#include "core/backend.h"

namespace sheaf::gpu {

// What the library lent this module when it loaded it.
const HostServices& host_services();

}  // namespace sheaf::gpu
