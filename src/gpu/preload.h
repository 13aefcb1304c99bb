// A kernel's first launch may wait for the whole device, which a closed gate would make for ever.
#pragma once

#include "core/error.h"

namespace sheaf::gpu {

// Loads every kernel, once for each device. The caller has made it current.
Status preload_kernels(int device);

}  // namespace sheaf::gpu
