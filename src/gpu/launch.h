// Launching a reduction. The caller has made the device current.
#pragma once

#include "config.h"
#include "core/backend.h"
#include "gpu/runtime.h"

namespace sheaf::gpu {

constexpr unsigned kBlockThreads = 256;
constexpr size_t kMaxParameterBytes = 4096;  // the least that any supported runtime accepts
constexpr size_t kSourcesByValue = SHEAF_SOURCES_BY_VALUE;

using ListedByValue = kernel::ListedByValue<kSourcesByValue>;

struct LaunchSite {
  NativeStream stream;
  unsigned max_blocks;  // beyond this, each thread takes several items
};

Status launch_reduce(const LaunchSite& site, const Fold& fold, const Strided& sources);
Status launch_reduce(const LaunchSite& site, const Fold& fold, const ListedByValue& sources);
// Takes a list in host memory that is too long to go by value.
Status launch_reduce(const LaunchSite& site, const Fold& fold, const Listed& sources);

}  // namespace sheaf::gpu
