// Coding tasks on the CPU.
#pragma once

#include "core/coding.h"
#include "cpu/kernels.h"

namespace sheaf::cpu {

enum class RowForm : uint8_t {
  kAny,
  kFirstOnes,  // the first row needs no multiplication
  kPaired,     // the plan's paired rows, on two inputs or more from an even one
};

// One pass over one stripe, as a kernel sees it.
struct Sweep {
  uint32_t inputs() const { return task->n_inputs; }
  uint8_t coefficient(size_t row, size_t j) const {
    return task->plan->coefficients[row_starts[row] + j];
  }
  sheaf_verdict_t parity_shard(size_t row) const { return task->plan->outputs[pass.rows[row]]; }

  const Coding* task;
  Effect effect;
  size_t first_input;  // one that writes may take only some of the inputs
  size_t end_input;
  Pass pass;
  bool prefetches;
  RowForm form;
  size_t row_starts[Pass::kMostRows];
  uint8_t* outputs[Pass::kMostRows];  // of the first stripe
  sheaf_verdict_t* verdict;
};

// The offsets are from the shards of the first stripe.
using CodingKernel = void (*)(const Sweep&, size_t offset, size_t end, Traffic);

CodingKernel scalar_coding_kernel();
// `target` is one of Highway's that has reduction kernels. The second gives nullptr without GFNI.
CodingKernel simd_coding_kernel(int64_t target);
CodingKernel gfni_coding_kernel(int64_t target);

// Makes every verdict intact. This comes before any `run_coding` of the task.
void begin_coding(const Coding& task);
// Takes the stripes as laid end to end, and runs the bytes from `start` to `end` of that.
void run_coding(const Coding& task, size_t start, size_t end);

}  // namespace sheaf::cpu
