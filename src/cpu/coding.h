// Coding tasks on the CPU.
#pragma once

#include "cpu/kernels.h"
#include "cpu/prepared_plan.h"

namespace sheaf::cpu {

// A verdict that workers share. It orders nothing else, so every access is relaxed.
struct SharedVerdict {
  sheaf_verdict_t load() const { return __atomic_load_n(word, __ATOMIC_RELAXED); }
  sheaf_verdict_t swap(sheaf_verdict_t from, sheaf_verdict_t to) const {
    __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return from;
  }

  sheaf_verdict_t* word;
};

// One pass over one stripe, as a kernel sees it.
struct Sweep : Rows {
  uint32_t inputs() const { return task->n_inputs; }
  uint8_t coefficient(size_t row, size_t j) const {
    return task->plan->coefficients[row_starts[row] + j * task->column_step];
  }
  sheaf_verdict_t parity_shard(size_t row) const { return task->plan->outputs[pass.rows[row]]; }

  const CodingTask* task;
  Effect effect;
  size_t first_input;  // a sweep that writes may take only some of the inputs
  size_t end_input;
  bool prefetches;
  const void* tables;  // of its multiplier: for each input that it takes, one for each row
  uint8_t* outputs[Pass::kMostRows];  // of the first stripe
  sheaf_verdict_t* verdict;
};

// The offsets are from the shards of the first stripe.
using CodingKernel = void (*)(const Sweep&, size_t offset, size_t end, Traffic);

CodingKernel scalar_coding_kernel();
// `target` is one of Highway's that has reduction kernels. The second returns nullptr without GFNI.
CodingKernel simd_coding_kernel(int64_t target);
CodingKernel gfni_coding_kernel(int64_t target);

// Makes every verdict intact. This comes before any `run_coding` of the task.
void begin_coding(const CodingTask& task);
// Takes the stripes as laid end to end, and runs the bytes from `start` to `end` of that.
void run_coding(const CodingTask& task, size_t start, size_t end);

}  // namespace sheaf::cpu
