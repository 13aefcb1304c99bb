// A sum of more sources than one call of sheaf_sum takes, with the bits that one call would give.
#pragma once

#include <sheaf/sheaf.h>

#include <vector>

namespace sheaf::python {

// The sources of a sum, before its divisor and addend.
struct Terms {
  // One input for each of n terms.
  std::vector<sheaf_input_t> slice(size_t begin, size_t n) const;

  // One for each term, or one stack of them all. A negative stride has wrapped around.
  std::vector<sheaf_input_t> inputs;
  size_t size;
  const float* weights;  // or NULL
  sheaf_order_t order;
  size_t count;  // of elements
};

// The floats of scratch memory that add_terms needs.
size_t scratch_floats(const Terms& terms);

// Leaves the float32 sum of the terms at the start of `scratch`. Needs no GIL.
sheaf_status_t add_terms(sheaf_executor_t* ex, const Terms& terms, float* scratch);

}  // namespace sheaf::python
