// What may wait for the whole device is done early, since behind a closed gate it would never end.
#pragma once

#include "core/error.h"

namespace sheaf::gpu {

// Loads every kernel and reserves streams, once for each device. The caller has made it current.
Status preload_device(int device);

}  // namespace sheaf::gpu
