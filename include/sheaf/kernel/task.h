// A checked reduction, as the kernels see it: a Fold, and its sources in one of the layouts.
#pragma once

#include <sheaf/kernel/vendor.h>

#include <cstddef>
#include <cstdint>

namespace sheaf::kernel {

// What happens to a result between the last source and the store.
struct Finish {
  // Floats: divide, then multiply. Alpha is already rounded to the accumulator's precision.
  double alpha = 1;
  uint32_t divisor = 1;
  bool scales = false;
  // Integer averages: the divisor as a fixed-point reciprocal.
  uint8_t shift = 0;
  uint64_t multiplier = 0;
};

struct Fold {
  uint8_t* dst;
  size_t bytes;  // of dst, and of each source
  uint32_t n_sources;
  uint32_t reduction;  // a position in Reductions
  Finish finish;
};

// Each layout is a tag that selects its own kernels.
struct Listed {
  const void* const* pointers;
};
template <size_t kCapacity>
struct ListedByValue {
  const void* pointers[kCapacity];
};
struct Strided {
  const uint8_t* first;
  const uint8_t* rest;
  size_t stride;
};
// Either layout, for a kernel that serves both: a list, then strides from its last pointer.
struct ListedThenStrided {
  const void* const* pointers;
  size_t last;
  size_t stride;
};

SHEAF_INLINE const uint8_t* source(const Listed& sources, size_t j) {
  return static_cast<const uint8_t*>(sources.pointers[j]);
}
template <size_t kCapacity>
SHEAF_INLINE const uint8_t* source(const ListedByValue<kCapacity>& sources, size_t j) {
  return static_cast<const uint8_t*>(sources.pointers[j]);
}
SHEAF_INLINE const uint8_t* source(const Strided& sources, size_t j) {
  return j == 0 ? sources.first : sources.rest + (j - 1) * sources.stride;
}
SHEAF_INLINE const uint8_t* source(const ListedThenStrided& sources, size_t j) {
  const size_t listed = j < sources.last ? j : sources.last;
  return static_cast<const uint8_t*>(sources.pointers[listed]) + (j - listed) * sources.stride;
}

}  // namespace sheaf::kernel
