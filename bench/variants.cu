#include "variants.h"

#include <sheaf/kernel/loop.h>

#include <algorithm>
#include <stdexcept>

#include "gpu/kernels/coding_kernel.h"
#include "gpu/runtime/vendor/host.h"

#if defined(__CUDACC__) && __has_include(<cub/device/device_transform.cuh>)
#include <cub/device/device_transform.cuh>
#define SHEAF_HAS_CUB
#endif

#ifdef __CUDACC__
#include <cub/device/device_reduce.cuh>
#if CUB_VERSION >= 300100
#include <cuda/__execution/determinism.h>
#include <cuda/__execution/require.h>
#endif
#endif

#ifdef SHEAF_HAS_NCCL
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <nccl_device.h>
#pragma GCC diagnostic pop
#endif

namespace sheaf::bench {
namespace {

namespace vendor = kernel::vendor;

void must(SHEAF_GPU(Error_t) error) {
  if (error != SHEAF_GPU(Success)) throw std::runtime_error(SHEAF_GPU(GetErrorString)(error));
}

using kernel::Aligned;
using kernel::Shape;
using kernel::Shifted;

// The shipped sum, in another shape.
template <class Tuned>
struct SumIn : kernel::Sum {};
template <class Tuned>
[[maybe_unused]] Tuned shape_of(SumIn<Tuned>) {
  return {};
}

unsigned grid_for(size_t items, unsigned threads, size_t most) {
  return static_cast<unsigned>(std::min((items + threads - 1) / threads, most));
}

template <class Tuned, class Alignment>
void launch_sum(const Block& block, size_t max_blocks) {
  using R = kernel::Reduction<float, SumIn<Tuned>>;
  static_assert(kernel::Tuning<R>::kSlots == Tuned::kLoads);
  const kernel::Fold fold{block.first + block.n_inputs * block.stride,
                          block.bytes,
                          static_cast<uint32_t>(block.n_inputs),
                          0,
                          {}};
  const kernel::Parameters<kernel::Strided> task{
      fold,
      kernel::split_task<R>(fold, Alignment::kMargin),
      {block.first, block.first + block.stride, block.stride}};
  must(vendor::launch(kernel::reduce_kernel<R, Alignment, kernel::Strided>,
                      grid_for(task.split.items, Tuned::kThreads, max_blocks), Tuned::kThreads,
                      vendor::stream_of(block.stream), task));
}

template <class Tuned, class Alignment>
void launch_encode(const Block& block, size_t max_blocks) {
  constexpr size_t kRows = Pass::kMaxRows;
  gpu::CodingPass pass{};
  pass.stripes = 1;
  pass.n_inputs = block.n_inputs;
  for (size_t j = 0; j < block.n_inputs; ++j)
    pass.sources.pointers[j] = block.first + j * block.stride;
  for (size_t row = 0; row < kRows; ++row) {
    pass.outputs[row] = block.first + (block.n_inputs + row) * block.stride;
    for (size_t j = 0; j < block.n_inputs; ++j)
      pass.coefficients[j][row] = block.rows[row * block.n_inputs + j];
  }
  pass.cut(block.bytes, Alignment::kMargin);
  must(vendor::launch(gpu::coding_kernel<kRows, Alignment, gpu::Writes, Tuned>,
                      grid_for(pass.columns + pass.edge, Tuned::kThreads, max_blocks),
                      Tuned::kThreads, vendor::stream_of(block.stream), pass));
}

using Launch = void (*)(const Block&, size_t max_blocks);

// The size of the grid needs no kernel of its own.
template <class Tuned>
void add_grids(Variant::Kind kind, Launch aligned, Launch shifted, std::vector<Variant>* variants) {
  int multiprocessors = 0;
  must(SHEAF_GPU(DeviceGetAttribute)(&multiprocessors, vendor::kMultiprocessorCount, 0));
  for (const size_t grid : {8, 32, 256}) {
    using std::to_string;
    const std::string name = "Shape<" + to_string(Tuned::kThreads) + ", " +
                             to_string(Tuned::kActiveBlocks) + ", " + to_string(Tuned::kLoads) +
                             ", " + to_string(grid) + ">";
    variants->push_back({kind, name, [=](const Block& block) {
                           (block.stride % kernel::kPackBytes == 0 ? aligned : shifted)(
                               block, multiprocessors * grid);
                         }});
  }
}

template <class... Shapes>
void add_sums(std::vector<Variant>* variants) {
  (add_grids<Shapes>(Variant::kSum, launch_sum<Shapes, Aligned>, launch_sum<Shapes, Shifted>,
                     variants),
   ...);
}

template <class... Shapes>
void add_encodes(std::vector<Variant>* variants) {
  (add_grids<Shapes>(Variant::kEncode, launch_encode<Shapes, Aligned>,
                     launch_encode<Shapes, Shifted>, variants),
   ...);
}

#ifdef SHEAF_HAS_CUB
struct AddAll {
  template <class... Values>
  __host__ __device__ float operator()(Values... values) const {
    return (... + values);
  }
};

void launch_cub(const Block& block) {
  const auto floats = [&](size_t j) {
    return reinterpret_cast<float*>(block.first + j * block.stride);
  };
  const auto transform = [&](auto... indices) {
    must(cub::DeviceTransform::Transform(
        cuda::std::make_tuple(static_cast<const float*>(floats(indices))...),
        floats(block.n_inputs), static_cast<int64_t>(block.bytes / sizeof(float)), AddAll{},
        vendor::stream_of(block.stream)));
  };
  block.n_inputs == 2 ? transform(0, 1) : transform(0, 1, 2, 3);
}
#endif

#ifdef __CUDACC__
// Calls `sum(terms, result, count)` for the block's type.
template <class Sum>
void launch_total(const Block& block, Sum sum) {
  const auto launch = [&](auto zero) {
    using T = decltype(zero);
    must(sum(reinterpret_cast<const T*>(block.first),
             reinterpret_cast<T*>(block.first + block.stride),
             static_cast<int>(block.bytes / sizeof(T))));
  };
  block.element_bytes == sizeof(double) ? launch(0.0) : launch(0.0F);
}

// Its scratch memory follows the result.
void launch_cub_total(const Block& block) {
  launch_total(block, [&](auto* terms, auto* result, int count) {
    size_t bytes = block.bytes / 2;
    return cub::DeviceReduce::Sum(block.first + block.stride + bytes, bytes, terms, result, count,
                                  vendor::stream_of(block.stream));
  });
}

#if CUB_VERSION >= 300100
void launch_reproducible_cub_total(const Block& block) {
  const cuda::std::execution::env options{
      cuda::stream_ref{vendor::stream_of(block.stream)},
      cuda::execution::require(cuda::execution::determinism::gpu_to_gpu)};
  launch_total(block, [&](auto* terms, auto* result, int count) {
    return cub::DeviceReduce::Sum(terms, result, count, options);
  });
}
#endif
#endif

#ifdef SHEAF_HAS_NCCL
// NCCL leaves the grid to its caller. A block gets two turns of NCCL's unrolled loop.
constexpr unsigned kNcclThreads = 256;
constexpr size_t kNcclBlockFloats = 2 * 16 * kNcclThreads;

__global__ __launch_bounds__(kNcclThreads) void nccl_kernel(const Block block) {
  const size_t first = blockIdx.x * kNcclBlockFloats;
  const size_t left = block.bytes / sizeof(float) - first;
  const size_t stride = block.stride / sizeof(float);
  float* sources = reinterpret_cast<float*>(block.first) + first;
  ncclLocalReduceSum(ncclCoopCta(), static_cast<int>(block.n_inputs), sources, stride,
                     sources + block.n_inputs * stride,
                     static_cast<int>(left < kNcclBlockFloats ? left : kNcclBlockFloats));
}

void launch_nccl(const Block& block) {
  must(vendor::launch(nccl_kernel,
                      grid_for(block.bytes / sizeof(float), kNcclBlockFloats, INT32_MAX),
                      kNcclThreads, vendor::stream_of(block.stream), block));
}
#endif

}  // namespace

extern "C" SHEAF_API const std::vector<Variant>* sheaf_bench_variants() {
  static const std::vector<Variant> variants = [] {
    std::vector<Variant> all;
#ifdef SHEAF_HAS_CUB
    all.push_back({Variant::kPeerSum, "CUB's DeviceTransform", launch_cub});
#endif
#ifdef __CUDACC__
    all.push_back({Variant::kPeerTotal, "CUB's DeviceReduce", launch_cub_total});
#if CUB_VERSION >= 300100
    all.push_back(
        {Variant::kPeerTotal, "CUB's reproducible DeviceReduce", launch_reproducible_cub_total});
#endif
#endif
#ifdef SHEAF_HAS_NCCL
    all.push_back({Variant::kPeerSum, "NCCL's LocalReduceSum", launch_nccl});
#endif
    add_sums<Shape<128, 8, 4, 0>, Shape<256, 6, 2, 0>, Shape<256, 4, 4, 0>, Shape<256, 2, 8, 0>,
             Shape<512, 2, 4, 0>, Shape<512, 1, 8, 0>>(&all);
    add_encodes<Shape<128, 4, 6, 0>, Shape<256, 4, 2, 0>, Shape<256, 3, 3, 0>, Shape<256, 2, 4, 0>,
                Shape<256, 2, 6, 0>, Shape<256, 1, 10, 0>, Shape<512, 1, 6, 0>>(&all);
    return all;
  }();
  return &variants;
}

}  // namespace sheaf::bench
