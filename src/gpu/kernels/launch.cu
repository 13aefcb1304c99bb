#include "gpu/kernels/launch.h"

#include <algorithm>

#include "gpu/kernels/coding.h"
#include "gpu/kernels/custom.h"
#include "gpu/kernels/sum.h"
#include "gpu/kernels/total.h"

namespace sheaf::gpu {

Status find_site(int device, NativeStream stream, Counters& counters, LaunchSite* site) {
  int multiprocessors = 0;
  SHEAF_TRY(
      SHEAF_RUNTIME(DeviceGetAttribute, &multiprocessors, vendor::kMultiprocessorCount, device));
  *site = {stream, static_cast<unsigned>(multiprocessors), &counters};
  return SHEAF_OK;
}

namespace {

Status check_list(NativeStream, const SumTask&) { return SHEAF_OK; }  // it always goes by value
Status check_list(NativeStream, const TotalTask&) { return SHEAF_OK; }
Status check_list(NativeStream, const CodingTask&) { return SHEAF_OK; }
Status check_list(NativeStream stream, const ReduceTask& task) {
  const size_t most =
      custom::is_custom(task.fold) ? kernel::kCustomSourcesByValue : kSourcesByValue;
  if (task.list_size <= most) return SHEAF_OK;
  const Status status = refuse_capture(stream, "a list that does not go by value");
  if (status != SHEAF_ERR_UNSUPPORTED) return status;
  return fail(status,
              "n_srcs is %u; under graph capture a list has at most %zu sources, while "
              "sheaf_reduce_strided takes any number",
              task.fold.n_sources, most);
}

}  // namespace

Status check_recordable(NativeStream stream, const Task& task) {
  return with_kind(task, [&](const auto& own) { return check_list(stream, own); });
}

Status launch_any(const LaunchSite& site, const Task& task) {
  return with_kind(task, [&](const auto& own) { return launch_task(site, own); });
}

Status launch_task(const LaunchSite& site, const ReduceTask& task) {
  if (custom::is_custom(task.fold)) return launch_custom(site, task);
  if (task.list_size == 0) return launch_reduce(site, task, task.strided);
  if (task.fold.n_sources > kSourcesByValue) {
    return launch_long_list(site, task.fold, Listed{task.list});
  }
  ListedByValue by_value{};
  std::copy_n(task.list, task.fold.n_sources, by_value.pointers);
  return launch_reduce(site, task, by_value);
}

}  // namespace sheaf::gpu
