#include "gpu/kernels/sum.h"

#include <algorithm>

#include "gpu/kernels/sum_kernel.h"

namespace sheaf::gpu {
namespace {

using kernel::Aligned;
using kernel::Shifted;
using kernel::SumBuffer;
using kernel::SumLaunch;
using kernel::SumShape;

static_assert(sizeof(SumLaunch) <= kMaxParameterBytes);

using SumKernel = void (*)(SumLaunch);

template <class Alignment>
SumKernel kernel_for(bool is_tree) {
  return is_tree ? kernel::sum_kernel<Alignment, kernel::Tree>
                 : kernel::sum_kernel<Alignment, kernel::LeftToRight>;
}

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

bool is_aligned(const SumTask& task) {
  for (size_t j = 0; j < task.sum.n_buffers; ++j) {
    if (address(task.data(j)) % kernel::access_bytes(task.format(j).bits) != 0) return false;
  }
  return true;
}

// No more than it takes to fill the device, since a small sum ends sooner on many blocks.
uint32_t tiles_at_once(const LaunchSite& site, const SumTask& task, size_t tiles) {
  const uint32_t n = task.sum.n_inputs;
  if (!std::equal(task.formats + 1, task.formats + n, task.formats)) return 1;
  const size_t fitting = std::max(kernel::max_batch(task.format(0).bits) / n, 1U);
  return std::min(fitting,
                  divide_up(tiles, site.multiprocessors * size_t{SumShape::kActiveBlocks}));
}

SumBuffer describe_buffer(const SumTask& task, size_t j, uint32_t ahead) {
  const FormatFacts& format = task.format(j);
  const size_t skipped = size_t{ahead} * kernel::kTileElements;
  const float weight = task.sum.is_weighted && j < task.sum.n_sources ? task.weights[j] : 1;
  return {task.data(j) + format.data_bytes(skipped),
          task.scales(j) + format.scale_bytes(skipped),
          weight,
          task.formats[j],
          format.bits,
          1,
          ahead};
}

SumLaunch describe(const SumTask& task, uint32_t tiles_at_once) {
  const FusedSum& sum = task.sum;
  const uint32_t inputs = tiles_at_once * sum.n_inputs;
  SumLaunch launch{tiles_at_once, inputs, inputs, 0, 0, sum, {}};
  for (size_t i = inputs; i-- != 0;) {
    SumBuffer& input = launch.buffers[i] =
        describe_buffer(task, i % sum.n_inputs, i / sum.n_inputs);
    if (i + 1 == inputs || launch.buffers[i + 1].format != input.format) continue;
    input.batch =
        std::min<uint32_t>(kernel::max_batch(input.width), 1 + launch.buffers[i + 1].batch);
  }
  for (size_t j = sum.n_inputs; j < sum.n_buffers; ++j) {
    launch.buffers[launch.end_of_destinations++] = describe_buffer(task, j, 0);
    launch.destination_formats |= 1U << task.formats[j];
    launch.has_scaled_destination |= task.format(j).has_scales;
  }
  return launch;
}

}  // namespace

Status launch_task(const LaunchSite& site, const SumTask& task) {
  const FusedSum& sum = task.sum;
  const size_t tiles = divide_up(sum.count, kernel::kTileElements);
  const SumLaunch launch = describe(task, tiles_at_once(site, task, tiles));
  const size_t blocks = std::min(divide_up(tiles, launch.tiles_at_once),
                                 site.multiprocessors * size_t{SumShape::kGridBlocks});
  const size_t threads = std::min<size_t>(
      SumShape::kThreads, divide_up(sum.count, kernel::kWarpElements) * kernel::kWarpLanes);
  return site.launch(
      is_aligned(task) ? kernel_for<Aligned>(sum.is_tree) : kernel_for<Shifted>(sum.is_tree),
      static_cast<unsigned>(blocks), static_cast<unsigned>(threads), launch);
}

Status preload_sum() {
  for (const auto choose : {kernel_for<Aligned>, kernel_for<Shifted>}) {
    for (const bool is_tree : {true, false}) SHEAF_TRY(preload(choose(is_tree)));
  }
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
