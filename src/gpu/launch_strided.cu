#include "gpu/kernels.h"

namespace sheaf::gpu {

Status launch_reduce(const LaunchSite& site, const Fold& fold, const Strided& sources) {
  return launch_by_alignment(site, fold, sources);
}

Status preload_strided() { return preload_as<Strided, kernel::Aligned, kernel::Shifted>(); }

}  // namespace sheaf::gpu
