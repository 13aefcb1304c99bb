#include "gpu/kernels/total.h"

#include <algorithm>
#include <array>

#include "gpu/kernels/total_kernel.h"

namespace sheaf::gpu {
namespace {

using kernel::kPackBytes;
using kernel::ManyRows;
using kernel::OneRow;
using kernel::total_kernel;
using kernel::TotalLaunch;
using kernel::TotalShape;

// No word of a block's total overflows within so many packs.
constexpr size_t kMaxPacksOfBlock = size_t{1} << 24;
// This keeps a grid below 2^32 threads. Only rows that overlap can make a task so long.
constexpr size_t kMaxPacksOfLaunch = size_t{1} << 44;

using TotalKernel = void (*)(TotalLaunch);
using ByLayout = std::array<TotalKernel, 2>;  // one row, and many

// CUDA 12.0's compiler crashes on this as a variable template.
template <class Terms>
constexpr ByLayout kernels_of() {
  return {total_kernel<Terms, OneRow>, total_kernel<Terms, ManyRows>};
}

struct KernelsOfElement {
  ByLayout values;
  ByLayout products;
  ByLayout squares;
};

// Squares in many rows are too rare to be worth kernels of their own.
template <class... Ts>
constexpr std::array<KernelsOfElement, sizeof...(Ts)> make_kernels(kernel::List<Ts...>) {
  return {{{kernels_of<kernel::Values<Ts>>(),
            kernels_of<kernel::Products<Ts>>(),
            {total_kernel<kernel::Squares<Ts>, OneRow>,
             total_kernel<kernel::Products<Ts>, ManyRows>}}...}};
}

constexpr auto kRealKernels = make_kernels(total::Elements{});
constexpr ByLayout kComplexKernels[] = {kernels_of<kernel::ComplexParts<float>>(),
                                        kernels_of<kernel::ComplexParts<double>>()};

const ByLayout& kernels_for(const TotalTask& task) {
  if (task.parts == 2) return kComplexKernels[task.element_bytes == sizeof(double) ? 1 : 0];
  const KernelsOfElement& real = kRealKernels[task.element];
  return task.y == nullptr ? real.values : task.y == task.x ? real.squares : real.products;
}

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

size_t packs_in_row(const TotalTask& task) {
  const size_t skew = task.rows == 1                  ? address(task.x) % OneRow::kAlignment
                      : task.stride % kPackBytes == 0 ? address(task.x) % kPackBytes
                                                      : kPackBytes - task.element_bytes;
  return divide_up(skew + task.row_bytes(), kPackBytes);
}

Status launch_rows(const LaunchSite& site, const TotalTask& task) {
  const size_t row_packs = packs_in_row(task);
  const size_t packs = task.rows * row_packs;
  const size_t filling =
      std::min(divide_up(packs, size_t{TotalShape::kThreads} * TotalShape::kLoads),
               site.multiprocessors * size_t{TotalShape::kGridBlocks});
  const size_t blocks = std::max(filling, packs / kMaxPacksOfBlock);
  const size_t threads = blocks * TotalShape::kThreads;
  const auto y_skew = static_cast<uint32_t>((address(task.y) - address(task.x)) % kPackBytes);
  const TotalLaunch launch{task.totals->words,  task.x,           task.y,    task.rows,
                           task.stride,         task.row_bytes(), row_packs, threads / row_packs,
                           threads % row_packs, y_skew,           task.parts};
  SHEAF_TRY(site.launch(kernels_for(task)[task.rows == 1 ? 0 : 1], static_cast<unsigned>(blocks),
                        TotalShape::kThreads, launch));
  if (blocks == 1) return SHEAF_OK;
  // A task that is partly posted can be neither refused nor finished.
  const Status status = site.launch(kernel::carry_kernel, 1, TotalShape::kThreads, launch);
  return status == SHEAF_OK ? status : SHEAF_ERR_DEVICE;
}

}  // namespace

Status launch_task(const LaunchSite& site, const TotalTask& task) {
  const size_t max_rows = divide_up(kMaxPacksOfLaunch, packs_in_row(task));
  for (size_t row = 0; row < task.rows; row += max_rows) {
    TotalTask part = task;
    part.rows = std::min(max_rows, task.rows - row);
    part.x += row * task.stride;
    if (task.y != nullptr) part.y += row * task.stride;
    const Status status = launch_rows(site, part);
    if (status != SHEAF_OK) return row == 0 ? status : SHEAF_ERR_DEVICE;
  }
  return SHEAF_OK;
}

Status preload_total() {
  for (size_t layout = 0; layout < 2; ++layout) {
    for (const KernelsOfElement& real : kRealKernels) {
      for (const ByLayout& each : {real.values, real.products, real.squares})
        SHEAF_TRY(preload(each[layout]));
    }
    for (const ByLayout& each : kComplexKernels) SHEAF_TRY(preload(each[layout]));
  }
  return preload(kernel::carry_kernel);
}

}  // namespace sheaf::gpu
