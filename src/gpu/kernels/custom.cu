#include "gpu/kernels/custom.h"

#include "gpu/runtime/mapped.h"
#include "gpu/runtime/module.h"
#include "gpu/runtime/stream_pool.h"

namespace sheaf::gpu {
namespace {

Status probe(int device, const custom::Operator& op) {
  MappedBlock answer;
  PooledStream stream;
  SHEAF_TRY(answer.allocate(sizeof(uint64_t)));
  SHEAF_TRY(claim_stream(device, StreamUse::kTasks, &stream));
  auto* is_defined = static_cast<uint64_t*>(answer.get());
  const int error = op.kernels[vendor::kBackend].launch_probe(is_defined, stream.get());
  SHEAF_TRY(check(static_cast<Error>(error), "launch"));
  SHEAF_TRY(drain(stream.get()));
  if (load_acquire(*is_defined) != 0) return SHEAF_OK;
  return fail(SHEAF_ERR_UNSUPPORTED,
              "op is \"%s\", whose function is not defined in its %s code; device code does not "
              "link across shared libraries",
              op.name, vendor::kName);
}

}  // namespace

Status load_operator_kernels(int device, const custom::Operator& op) {
  const sheaf_kernels_t& kernels = op.kernels[vendor::kBackend];
  return on_device(device, [&] {
    const auto error = static_cast<Error>(kernels.preload());
    if (vendor::lacks_kernel(error)) {
      return fail(SHEAF_ERR_UNSUPPORTED, "op is \"%s\", which was not compiled for %s device %d",
                  op.name, vendor::kName, device);
    }
    SHEAF_TRY(check(error, "FuncGetAttributes"));
    return kernels.launch_probe != nullptr ? probe(device, op) : SHEAF_OK;
  });
}

Status launch_custom(const LaunchSite& site, const ReduceTask& task) {
  const custom::Operator& op = host_services().custom_operator(task.fold.reduction);
  const EitherLayout sources(task);
  kernel::CustomLaunch launch{task.fold, sources.get(), is_aligned_alike(task), site.max_blocks(),
                              site.stream};
  const auto go = [&] {
    return site.count(static_cast<Error>(op.kernels[vendor::kBackend].launch(launch)));
  };
  if (task.list_size <= kernel::kCustomSourcesByValue) return go();
  return with_list_on_device(site, task.fold, Listed{task.list}, [&](const Listed& list) {
    launch.sources.pointers = list.pointers;
    return go();
  });
}

}  // namespace sheaf::gpu
