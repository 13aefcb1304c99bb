#include "gpu/kernels.h"

namespace sheaf::gpu {

Status launch_reduce(const LaunchSite& site, const Fold& fold, const ListedByValue& sources) {
  return launch_by_alignment(site, fold, sources);
}

Status preload_listed() { return preload_as<ListedByValue, kernel::Aligned, kernel::Shifted>(); }

}  // namespace sheaf::gpu
