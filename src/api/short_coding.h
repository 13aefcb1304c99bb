// The way round a task for short shards on the NULL executor, where making one would take as long
// as the work.
#pragma once

#include "api/boundary.h"
#include "trace/trace.h"

namespace sheaf::api {

// nullptr unless the product is short, and nothing has to be set up or traced first.
SHEAF_ALWAYS_INLINE cpu::ShortKernel find_short_kernel(const sheaf_coefficients_t& matrix,
                                                       size_t len, bool adds) {
  const cpu::Machine* machine = cpu::usable_machine.load(std::memory_order_acquire);
  if (machine == nullptr SHEAF_TRACED(|| trace::may_be_on())) return nullptr;
  return machine->coding->short_kernel(matrix, len, adds);
}

// The stretch of memory that a product's outputs lie in. Mostly they lie together and in order, and
// then each other operand needs only one comparison. Where these give false, nothing is decided.
class OutputSpan {
 public:
  // Whether the shards are sound, and no output overlaps another, an input or either array. `len`
  // is not 0.
  SHEAF_ALWAYS_INLINE bool check(const void* const* inputs, size_t n_inputs, void* const* outputs,
                                 size_t n_outputs, size_t len) {
    start_ = address(outputs[0]);
    end_ = start_ + len;
    // Of the length, and of the address before each shard, which catches NULL too.
    uintptr_t top_bits = len | (start_ - 1);
    for (size_t row = 1; row < n_outputs; ++row) {
      if (address(outputs[row]) < end_) return false;
      top_bits |= address(outputs[row]);
      end_ = address(outputs[row]) + len;
    }
    for (size_t j = 0; j < n_inputs; ++j) {
      if (!is_apart_from(inputs[j], len)) return false;
      top_bits |= address(inputs[j]) - 1;
    }
    return top_bits <= PTRDIFF_MAX / 2 && is_apart_from(inputs, n_inputs * sizeof *inputs) &&
           is_apart_from(outputs, n_outputs * sizeof *outputs);
  }

  SHEAF_ALWAYS_INLINE bool is_apart_from(const void* first, size_t bytes) const {
    return end_ - 1 - address(first) >= end_ - 1 - start_ + bytes;
  }

 private:
  uintptr_t start_ = 0;
  uintptr_t end_ = 0;
};

}  // namespace sheaf::api
