// Launching a coding task: one kernel for each pass, with all that it needs in its parameters.
#pragma once

#include "erasure/plan.h"
#include "gpu/kernels/launch.h"

namespace sheaf::gpu {

// The caller has made the device current. A failure after the first launch is SHEAF_ERR_DEVICE.
Status launch_task(const LaunchSite& site, const CodingTask& task);

Status preload_coding();

}  // namespace sheaf::gpu
