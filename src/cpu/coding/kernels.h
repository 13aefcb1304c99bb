// Coding tasks on the CPU.
#pragma once

#include "cpu/coding/plan_tables.h"
#include "cpu/simd/traffic.h"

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
  uint32_t inputs() const { return static_cast<uint32_t>(task->n_inputs()); }
  uint8_t coefficient(size_t row, size_t j) const { return task->coefficient(pass.rows[row], j); }
  sheaf_verdict_t parity_shard(size_t row) const { return output_shard(*task, pass.rows[row]); }

  const CodingTask* task;
  Effect effect;
  size_t first_input;  // a sweep that writes may take only some of the inputs
  size_t end_input;
  bool prefetches;
  const void* tables;  // of its multiplier: for each input that it takes, one for each row
  uint8_t* outputs[Pass::kMaxRows];  // of the first stripe
  sheaf_verdict_t* verdict;
};

// The offsets are from the shards of the first stripe.
using CodingKernel = void (*)(const Sweep&, size_t offset, size_t end, Traffic);

// Stores or adds the products of one short stripe, and needs no tables laid out. It returns a
// status so that a public call can end in it.
using ShortKernel = sheaf_status_t (*)(const sheaf_coefficients_t&, const void* const* inputs,
                                       void* const* outputs, size_t len, bool adds);

// The coding kernels of one instruction set and method of multiplication.
struct CodingKernels {
  // One input keeps its tables in registers, so a sweep gains on it only by storing round the
  // caches.
  static constexpr size_t kMaxShortColumn = 256 << 10;

  // Gives nullptr if no short kernel suits a product of `len` bytes.
  ShortKernel short_kernel(const sheaf_coefficients_t& matrix, size_t len, bool adds) const {
    const size_t form = std::min(matrix.rows - 1, Pass::kMaxRows);
    if (len < min_short) return nullptr;
    if (matrix.columns != 1) return len <= max_short ? short_kernels[form] : nullptr;
    const bool suits = len <= kMaxShortColumn || (adds && form < Pass::kMaxRows);
    return suits ? column_kernels[form] : nullptr;
  }

  CodingKernel sweep;
  ShortKernel short_kernels[Pass::kMaxRows + 1];   // by rows; the last takes any number
  ShortKernel column_kernels[Pass::kMaxRows + 1];  // the same, for one input
  size_t min_short;
  size_t max_short;  // beyond this, laying the tables out repays its cost
  bool has_paired_form;
};

const CodingKernels* scalar_coding_kernels();
// `target` is one of Highway's that has reduction kernels. The second returns nullptr without GFNI.
const CodingKernels* simd_coding_kernels(int64_t target);
const CodingKernels* gfni_coding_kernels(int64_t target);

}  // namespace sheaf::cpu
