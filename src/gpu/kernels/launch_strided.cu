#include "gpu/kernels/reduce.h"

namespace sheaf::gpu {

Status launch_reduce(const LaunchSite& site, const ReduceTask& task, const Strided& sources) {
  return launch_by_alignment(site, task, sources);
}

Status preload_strided() { return preload_as<Strided, kernel::Aligned, kernel::Shifted>(); }

}  // namespace sheaf::gpu
