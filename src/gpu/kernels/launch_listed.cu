#include "gpu/kernels/reduce.h"

namespace sheaf::gpu {

Status launch_reduce(const LaunchSite& site, const ReduceTask& task, const ListedByValue& sources) {
  return launch_by_alignment(site, task, sources);
}

Status preload_listed() { return preload_as<ListedByValue, kernel::Aligned, kernel::Shifted>(); }

}  // namespace sheaf::gpu
