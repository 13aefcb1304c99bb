// Runs part of a coding task on the calling thread, with this machine's kernels.
#pragma once

#include "cpu/runtime/machine.h"

namespace sheaf::cpu {

// Makes every verdict intact. This comes before any `run_coding` of the task.
inline void begin_coding(const CodingTask& task) {
  if (!task.writes()) std::fill_n(task.verdicts, task.stripes, SHEAF_VERDICT_INTACT);
}

// The one place that chooses a short kernel. For short shards, making a task would take as long as
// the work, so this reads the caller's own arrays. Any other product is left to `otherwise`.
template <class Otherwise>
SHEAF_ALWAYS_INLINE Status multiply_if_short(const sheaf_coefficients_t& matrix,
                                             const void* const* inputs, void* const* outputs,
                                             size_t len, bool adds, Otherwise otherwise) {
  const Machine* chosen = usable_machine.load(std::memory_order_acquire);
  const ShortKernel kernel =
      chosen != nullptr ? chosen->coding->short_kernel(matrix, len, adds) : nullptr;
  return kernel != nullptr ? kernel(matrix, inputs, outputs, len, adds) : otherwise();
}

// Takes the stripes as laid end to end, and runs the bytes from `start` to `end` of that.
Status run_coding(const Machine& chosen, const CodingTask& task, size_t start, size_t end);

// A Plan::MakeTables, for this machine's kernels.
std::unique_ptr<const Plan::Tables> make_plan_tables(const Plan& plan, bool may_locate);

}  // namespace sheaf::cpu
