// The quick check of a product's buffers. It only answers yes or no; api/ranges.h explains a no.
// The drop-in for ISA-L includes this too.
#pragma once

#include "core/range.h"

namespace sheaf {

// The stretch of memory that a product's outputs lie in. Mostly they lie together and in order, and
// then one comparison clears each other buffer. Where a member gives false, nothing is decided.
class OutputSpan {
 public:
  // Whether every buffer is addressable, and no output overlaps another or an input. There is at
  // least one output, and `len` is not 0.
  [[gnu::always_inline]] bool check(const void* const* inputs, size_t n_inputs,
                                    void* const* outputs, size_t n_outputs, size_t len) {
    start_ = address(outputs[0]);  // NOLINT(clang-analyzer-core.CallAndMessage): there is one
    end_ = start_ + len;
    // Collects the top bits of the length and of each address less one, so that one test finds NULL
    // and overflow.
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
    return top_bits <= PTRDIFF_MAX / 2;
  }

  [[gnu::always_inline]] bool is_apart_from(const void* first, size_t bytes) const {
    return end_ - 1 - address(first) >= end_ - 1 - start_ + bytes;
  }

 private:
  uintptr_t start_ = 0;
  uintptr_t end_ = 0;
};

// The same check for outputs that may lie anywhere. If one span fails, each gets its own.
inline bool are_apart(const void* const* inputs, size_t n_inputs, void* const* outputs,
                      size_t n_outputs, size_t len) {
  if (OutputSpan().check(inputs, n_inputs, outputs, n_outputs, len)) return true;
  for (size_t row = 0; row < n_outputs; ++row) {
    if (!OutputSpan().check(inputs, n_inputs, outputs + row, 1, len) ||
        !OutputSpan().check(outputs, row, outputs + row, 1, len))
      return false;
  }
  return true;
}

}  // namespace sheaf
