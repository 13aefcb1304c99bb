// Launching one task. The caller has made the device current.
#pragma once

#include <sheaf/kernel/loop.h>

#include <functional>

#include "config.h"
#include "core/batch.h"
#include "core/counters.h"
#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

using kernel::kBlockThreads;
constexpr size_t kMaxParameterBytes = 4096;  // the least that any supported runtime accepts
constexpr size_t kSourcesByValue = SHEAF_SOURCES_BY_VALUE;

using ListedByValue = kernel::ListedByValue<kSourcesByValue>;

struct LaunchSite {
  template <class Arguments>
  Status launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads,
                const Arguments& arguments) const {
    return count(vendor::launch(kernel, blocks, threads, stream, arguments));
  }

  Status count(Error launched) const {
    SHEAF_TRY(check(launched, "launch"));
    counters->launches.add();
    return SHEAF_OK;
  }

  unsigned max_blocks() const { return multiprocessors * kernel::ReduceShape::kGridBlocks; }

  NativeStream stream;
  unsigned multiprocessors;
  Counters* counters;
};

Status find_site(int device, NativeStream stream, Counters& counters, LaunchSite* site);

// Gives SHEAF_ERR_UNSUPPORTED if the stream is under capture, and a graph cannot record the task.
Status check_recordable(NativeStream stream, const Task& task);

// The task is recordable.
Status launch_any(const LaunchSite& site, const Task& task);
Status launch_task(const LaunchSite& site, const ReduceTask& task);

// Whether every source starts as far into a pack as the destination does.
inline bool is_aligned_alike(const ReduceTask& task) {
  return all_of_ranges(task, [&](const Range& range) {
    return ((range.start ^ address(task.fold.dst)) | range.stride) % kernel::kPackBytes == 0;
  });
}

// ---- Each layout's kernels are in a file of their own ----

Status launch_reduce(const LaunchSite& site, const ReduceTask& task, const Strided& sources);
Status launch_reduce(const LaunchSite& site, const ReduceTask& task, const ListedByValue& sources);
// Takes a list in host memory that is too long to go by value.
Status launch_long_list(const LaunchSite& site, const Fold& fold, const Listed& sources);
// Calls `launch` with a copy of such a list, which lasts until the kernel has run.
Status with_list_on_device(const LaunchSite& site, const Fold& fold, const Listed& sources,
                           const std::function<Status(const Listed&)>& launch);

Status preload_strided();
Status preload_listed();
Status preload_long_list();

}  // namespace sheaf::gpu
