// Users' operators, whose kernels are in the users' own code.
#pragma once

#include "core/custom.h"
#include "gpu/kernels/launch.h"

namespace sheaf::gpu {

// Loads the kernels, and makes sure that the device has all that they call.
Status load_operator_kernels(int device, const custom::Operator& op);

// The task is recordable, and the caller has made the device current.
Status launch_custom(const LaunchSite& site, const ReduceTask& task);

}  // namespace sheaf::gpu
