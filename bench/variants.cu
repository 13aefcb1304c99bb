#include "variants.h"

#include <sheaf/kernel/loop.h>

#include <algorithm>
#include <stdexcept>

#if defined(__CUDACC__) && __has_include(<cub/device/device_transform.cuh>)
#include <cub/device/device_transform.cuh>
#define SHEAF_HAS_CUB
#endif

namespace sheaf::bench {
namespace {

namespace vendor = kernel::vendor;

void must(SHEAF_GPU(Error_t) error) {
  if (error != SHEAF_GPU(Success)) throw std::runtime_error(SHEAF_GPU(GetErrorString)(error));
}

// The shipped loop, at another depth.
template <size_t kSpans, unsigned kSources>
struct SumAtDepth : kernel::Sum {};
template <size_t kSpans, unsigned kSources>
[[maybe_unused]] kernel::Depth<kSpans, kSources, kSources> depth_of(SumAtDepth<kSpans, kSources>,
                                                                    kernel::FewRegisters) {
  return {};
}

template <class R>
SHEAF_KERNEL(512)
void sweep_kernel(const kernel::Parameters<kernel::Strided> task) {
  kernel::fold_share<R, kernel::Aligned>(task.fold, task.sources, task.split,
                                         vendor::thread_index(), vendor::thread_count());
}

template <size_t kSpans, unsigned kSources>
void add_shapes(std::vector<Variant>* variants) {
  using R = kernel::Reduction<float, SumAtDepth<kSpans, kSources>>;
  static_assert(kernel::Tuning<R, kernel::Aligned>::kSpans == kSpans);
  int multiprocessors = 0;
  must(SHEAF_GPU(DeviceGetAttribute)(&multiprocessors, vendor::kMultiprocessorCount, 0));
  for (const unsigned threads : {128, 256, 512}) {
    for (const size_t blocks_each : {8, 256}) {
      const auto launch = [=](const Sum& sum) {
        const kernel::Fold fold{reinterpret_cast<uint8_t*>(sum.dst),
                                sum.count * sizeof(float),
                                static_cast<uint32_t>(sum.n_sources),
                                0,
                                {}};
        const auto* first = reinterpret_cast<const uint8_t*>(sum.first);
        const size_t stride = sum.stride * sizeof(float);
        const kernel::Parameters<kernel::Strided> task{
            fold, kernel::split_task<R, kernel::Aligned>(fold, 0), {first, first + stride, stride}};
        const size_t blocks =
            std::min((task.split.items + threads - 1) / threads, multiprocessors * blocks_each);
        must(vendor::launch(sweep_kernel<R>, static_cast<unsigned>(blocks), threads,
                            vendor::stream_of(sum.stream), task));
      };
      using std::to_string;
      variants->push_back({"depth " + to_string(kSpans) + "x" + to_string(kSources) + ", " +
                               to_string(blocks_each) + " blocks of " + to_string(threads),
                           false, launch});
    }
  }
}

#ifdef SHEAF_HAS_CUB
struct AddAll {
  template <class... Values>
  __host__ __device__ float operator()(Values... values) const {
    return (... + values);
  }
};

void launch_cub(const Sum& sum) {
  const auto transform = [&](auto... indices) {
    must(cub::DeviceTransform::Transform(
        cuda::std::make_tuple((sum.first + indices * sum.stride)...), sum.dst,
        static_cast<int64_t>(sum.count), AddAll{}, vendor::stream_of(sum.stream)));
  };
  sum.n_sources == 2 ? transform(0, 1) : transform(0, 1, 2, 3);
}
#endif

}  // namespace

extern "C" SHEAF_API const std::vector<Variant>* sheaf_bench_variants() {
  static const std::vector<Variant> variants = [] {
    std::vector<Variant> all;
#ifdef SHEAF_HAS_CUB
    all.push_back({"CUB's DeviceTransform", true, launch_cub});
#endif
    add_shapes<1, 2>(&all);
    add_shapes<1, 4>(&all);
    add_shapes<2, 2>(&all);
    add_shapes<2, 4>(&all);
    add_shapes<4, 2>(&all);
    add_shapes<4, 4>(&all);
    return all;
  }();
  return &variants;
}

}  // namespace sheaf::bench
