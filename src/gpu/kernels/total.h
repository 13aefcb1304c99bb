// Launching an exact total.
#pragma once

#include "gpu/kernels/launch.h"

namespace sheaf::gpu {

// The caller has made the device current.
Status launch_task(const LaunchSite& site, const TotalTask& task);

Status preload_total();

}  // namespace sheaf::gpu
