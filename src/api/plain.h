// A quick look at a reduction's arguments, which passes the usual call in a few instructions. It
// refuses nothing: whatever it does not pass gets the full checks of describe.h.
#pragma once

#include "api/arithmetic.h"
#include "api/boundary.h"

namespace sheaf::api {

class PlainCheck {
 public:
  // No sum of values this small overflows, nor does a product with a count of sources.
  static constexpr size_t kLargestSize = size_t{1} << 40;

  PlainCheck(const void* dst, size_t bytes) : dst_(address(dst)), bytes_(bytes), bits_(dst_) {}

  bool passes(const Listed& sources, size_t n_sources) {
    if (sources.pointers == nullptr || address(sources.pointers) % alignof(void*) != 0)
      return false;
    for (size_t j = 0; j < n_sources; ++j) {
      if (!takes(address(sources.pointers[j]), bytes_)) return false;
    }
    return true;
  }

  // The block of strided sources counts as one buffer.
  bool passes(const Strided& sources, size_t n_sources) {
    bits_ |= sources.stride;
    const size_t span = (n_sources - 2) * sources.stride + bytes_;
    return n_sources >= 2 && sources.stride <= kLargestSize &&
           takes(address(sources.first), bytes_) && takes(address(sources.rest), span);
  }

  // For all that has passed.
  bool addresses_suit(size_t alignment) const {
    return dst_ != 0 && (bits_ & (uintptr_t{3} << 62 | (alignment - 1))) == 0;
  }

 private:
  bool takes(uintptr_t start, size_t span) {
    bits_ |= start;
    const bool is_apart = dst_ - start + bytes_ - 1 >= span + bytes_ - 1;
    return start != 0 && (__builtin_expect(is_apart, 1) || (start == dst_ && span == bytes_));
  }

  uintptr_t dst_;
  size_t bytes_;
  uintptr_t bits_;
};

template <class Sources>
[[gnu::always_inline]] inline bool describe_plain(void* dst, const Sources& sources,
                                                  size_t n_sources, size_t count, unsigned dtype,
                                                  unsigned op, double alpha, Fold* fold) {
  const uint8_t reduction = catalog::find_kernel(dtype, op);
  const bool is_usual = reduction != catalog::kNoKernel && !has_finish(op, alpha) &&
                        n_sources - 1 < SHEAF_MAX_SOURCES && count - 1 < PlainCheck::kLargestSize;
  if (__builtin_expect(!is_usual, 0)) return false;
  const catalog::Type& type = catalog::kTypes[dtype];
  const size_t bytes = count * type.size;
  PlainCheck check(dst, bytes);
  if (!check.passes(sources, n_sources) || !check.addresses_suit(type.alignment)) return false;
  *fold = {static_cast<uint8_t*>(dst), bytes, static_cast<uint32_t>(n_sources), reduction, {}};
  return true;
}

}  // namespace sheaf::api
