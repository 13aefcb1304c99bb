// Users' operators for the tests and benchmarks, which each vendor's compiler builds.
#pragma once

#include <sheaf/kernel/custom.h>

namespace sheaf::test {

// Neither commutative nor associative, and every word depends on a neighbour.
template <class Word, size_t kWords, class Tag = kernel::AnyOp>
struct Stir : Tag {
  struct Element {
    Word words[kWords];
  };

  SHEAF_INLINE Element operator()(const Element& a, const Element& b) const {
    Element result{};
    for (size_t i = 0; i < kWords; ++i) {
      result.words[i] = static_cast<Word>(a.words[(i + 1) % kWords] * 31U + b.words[i]);
    }
    return result;
  }
};

struct FloatSum {
  using Element = float;
  SHEAF_INLINE float operator()(float a, float b) const { return a + b; }
};

// Elements of 1, 8, 12, 24, 32, 7 and 64 bytes, then one that is not inlined, then the sum.
constexpr size_t kStirs = 8;
constexpr size_t kFloatSum = kStirs;

inline namespace SHEAF_VENDOR_NAMESPACE {
inline void add_test_kernels(size_t which, sheaf_op_params_t* params) {
  void (*const adders[])(sheaf_op_params_t*) = {
      add_kernels<Stir<uint8_t, 1>>,  add_kernels<Stir<uint32_t, 2>>,
      add_kernels<Stir<uint32_t, 3>>, add_kernels<Stir<uint64_t, 3>>,
      add_kernels<Stir<uint32_t, 8>>, add_kernels<Stir<uint8_t, 7>>,
      add_kernels<Stir<uint64_t, 8>>, add_kernels<Stir<uint32_t, 3, OutOfLine>>,
      add_kernels<FloatSum>};
  adders[which](params);
}
}  // namespace SHEAF_VENDOR_NAMESPACE

}  // namespace sheaf::test
