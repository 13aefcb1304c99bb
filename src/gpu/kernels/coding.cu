#include "gpu/kernels/coding.h"

#include "gpu/kernels/coding_kernel.h"

namespace sheaf::gpu {
namespace {

static_assert(sizeof(CodingPass) <= kMaxParameterBytes);

using CodingKernel = void (*)(CodingPass);

template <class Alignment, class Outcome>
CodingKernel kernel_for(size_t rows) {
  static const CodingKernel kKernels[Pass::kMaxRows] = {
      coding_kernel<1, Alignment, Outcome>, coding_kernel<2, Alignment, Outcome>,
      coding_kernel<3, Alignment, Outcome>, coding_kernel<4, Alignment, Outcome>};
  // A pass has at least one row. NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn)
  return kKernels[rows - 1];
}

template <class Alignment>
CodingKernel kernel_for(size_t rows, bool writes) {
  return writes ? kernel_for<Alignment, Writes>(rows) : kernel_for<Alignment, Checks>(rows);
}

struct Verdicts {
  sheaf_verdict_t* first;
  size_t count;
};

SHEAF_KERNEL(kBlockThreads)
void clear_verdicts_kernel(const Verdicts verdicts) {
  for (size_t i = vendor::thread_index(); i < verdicts.count; i += vendor::thread_count()) {
    vendor::store<sheaf_verdict_t>(verdicts.first + i, SHEAF_VERDICT_INTACT);
  }
}

unsigned blocks_for(const LaunchSite& site, size_t items, size_t threads) {
  return static_cast<unsigned>(
      std::min((items + threads - 1) / threads,
               site.multiprocessors * size_t{kernel::CodingShape::kGridBlocks}));
}

// Returns whether every shard of every stripe is aligned as the first output is.
bool describe_pass(const CodingTask& task, const Pass& rows, CodingPass* pass) {
  const auto first = reinterpret_cast<uintptr_t>(task.output(rows.rows[0]));
  uintptr_t differences = task.stripe_stride;
  for (size_t row = 0; row < rows.n_rows; ++row) {
    pass->output_shards[row] = output_shard(task, rows.rows[row]);
    pass->outputs[row] = task.output(rows.rows[row]);
    differences |= reinterpret_cast<uintptr_t>(pass->outputs[row]) ^ first;
    for (size_t j = 0; j < task.n_inputs(); ++j)
      pass->coefficients[j][row] = task.coefficient(rows.rows[row], j);
  }
  for (size_t j = 0; j < task.n_inputs(); ++j) {
    pass->sources.pointers[j] = task.input(j);
    differences |= reinterpret_cast<uintptr_t>(task.input(j)) ^ first;
  }
  const bool aligned = differences % kPackBytes == 0;
  pass->cut(task.bytes, aligned ? kernel::Aligned::kMargin : kernel::Shifted::kMargin);
  return aligned;
}

Status launch_pass(const LaunchSite& site, const CodingTask& task, const Pass& rows) {
  CodingPass pass{};
  pass.stripes = task.stripes;
  pass.stripe_stride = task.stripe_stride;
  pass.verdicts = task.verdicts;
  pass.n_inputs = static_cast<uint32_t>(task.n_inputs());
  pass.effect = task.effect;
  const CodingKernel kernel = describe_pass(task, rows, &pass)
                                  ? kernel_for<kernel::Aligned>(rows.n_rows, task.writes())
                                  : kernel_for<kernel::Shifted>(rows.n_rows, task.writes());
  const unsigned blocks =
      blocks_for(site, pass.stripes * (pass.columns + pass.edge), kernel::CodingShape::kThreads);
  return site.launch(kernel, blocks, kernel::CodingShape::kThreads, pass);
}

}  // namespace

Status launch_task(const LaunchSite& site, const CodingTask& task) {
  bool has_launched = !task.writes();
  if (has_launched) {
    SHEAF_TRY(site.launch(clear_verdicts_kernel, blocks_for(site, task.stripes, kBlockThreads),
                          kBlockThreads, Verdicts{task.verdicts, task.stripes}));
  }
  for (size_t pass = 0; pass < count_passes(task) && task.bytes != 0; ++pass, has_launched = true) {
    const Status status = launch_pass(site, task, pass_of(task, pass));
    if (status != SHEAF_OK) return has_launched ? SHEAF_ERR_DEVICE : status;
  }
  return SHEAF_OK;
}

Status preload_coding() {
  for (size_t rows = 1; rows <= Pass::kMaxRows; ++rows) {
    for (const bool writes : {true, false}) {
      SHEAF_TRY(preload(kernel_for<kernel::Aligned>(rows, writes)));
      SHEAF_TRY(preload(kernel_for<kernel::Shifted>(rows, writes)));
    }
  }
  return preload(clear_verdicts_kernel);
}

}  // namespace sheaf::gpu
