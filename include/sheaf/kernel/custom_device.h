// The GPU kernels of a user's operator: the library's own loop, and its launch.
#pragma once

#include <sheaf/kernel/custom_kernels.h>
#include <sheaf/kernel/loop.h>

namespace sheaf::kernel {
inline namespace SHEAF_VENDOR_NAMESPACE {

// One kernel serves both layouts, which halves the time that a user waits for the compiler.
struct EitherByValue {
  const void* pointers[kCustomSourcesByValue];
  size_t last;
  size_t stride;
};
SHEAF_INLINE const uint8_t* source(const EitherByValue& sources, size_t j) {
  const size_t listed = j < sources.last ? j : sources.last;
  return static_cast<const uint8_t*>(sources.pointers[listed]) + (j - listed) * sources.stride;
}

template <class Functor>
SHEAF_KERNEL(1)
void probe_kernel(uint64_t* is_defined) {
  vendor::store<uint64_t>(is_defined, Functor::is_defined() ? 1 : 0);
}

template <class Functor>
class DeviceLoop {
  using R = Reduction<Opaque<typename Functor::Element>, Custom<Functor>>;

 public:
  static int preload() {
    int error = vendor::preload(reduce_kernel<R, Aligned, EitherByValue>);
    if (error == 0) error = vendor::preload(reduce_kernel<R, Shifted, EitherByValue>);
    return error != 0 ? error : vendor::preload(reduce_kernel<R, Shifted, Listed>);
  }

  static int launch(const CustomLaunch& task) {
    const ListedThenStrided& given = task.sources;
    if (given.last >= kCustomSourcesByValue)
      return launch_as<Shifted>(task, Listed{given.pointers});
    EitherByValue sources{{}, given.last, given.stride};
    for (size_t j = 0; j <= given.last; ++j) sources.pointers[j] = given.pointers[j];
    return task.is_aligned_alike ? launch_as<Aligned>(task, sources)
                                 : launch_as<Shifted>(task, sources);
  }

  static int launch_probe(uint64_t* is_defined, void* stream) {
    return vendor::launch(probe_kernel<Functor>, 1, 1, vendor::stream_of(stream), is_defined);
  }

 private:
  template <class Alignment, class Sources>
  static int launch_as(const CustomLaunch& task, const Sources& sources) {
    const Parameters<Sources> parameters{task.fold, split_task<R>(task.fold, Alignment::kMargin),
                                         sources};
    return vendor::launch(reduce_kernel<R, Alignment, Sources>,
                          blocks_for(parameters.split, task.max_blocks), kBlockThreads,
                          vendor::stream_of(task.stream), parameters);
  }
};

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace sheaf::kernel
