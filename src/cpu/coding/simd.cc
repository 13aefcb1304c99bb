// Compiles the coding kernels for every SIMD target.
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/coding/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "cpu/coding/kernels.h"

#if defined(SHEAF_GFNI_HEADER)
#include SHEAF_GFNI_HEADER
#elif HWY_ARCH_X86
#include "cpu/coding/gfni.h"
#endif

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/coding/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

// Looks each half of a byte up in a table of 16 products.
struct ByNibbles {
  using Table = NibbleTables;
  static constexpr size_t kParts = 2;

  static HWY_INLINE Bytes load(const Table* table, size_t p) {
    return hn::LoadDup128(Full<uint8_t>(), p == 0 ? table->low : table->high);
  }
  static HWY_INLINE Bytes part(Bytes x, size_t p) {
    return p == 0 ? bit_and(x, splat(x, 15)) : shift_right<4>(x);
  }
  static HWY_INLINE Bytes times(Bytes table, Bytes nibbles) {
    return hn::TableLookupBytes(table, nibbles);
  }
};

constexpr CodingKernels kByNibbles = make_kernels<ByNibbles>();

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// To multiply by a constant is a linear map of a byte's bits, which GFNI does in one instruction.
struct ByBitMatrix {
  using Table = BitMatrix;
  static constexpr size_t kParts = 1;

  static HWY_INLINE Bytes load(const Table* table, size_t) {
    return as<uint8_t>(hn::Set(Full<uint64_t>(), table->bits));
  }
  static HWY_INLINE Bytes part(Bytes x, size_t) { return x; }
  static HWY_INLINE Bytes times(Bytes matrices, Bytes x) {
    Bytes product;
    SHEAF_GFNI_AFFINE(product.raw, x.raw, matrices.raw);
    return product;
  }
};
constexpr CodingKernels kByBitMatrix = make_kernels<ByBitMatrix>();
#endif

}  // namespace sheaf::cpu::HWY_NAMESPACE::coding
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sheaf::cpu {

const CodingKernels* simd_coding_kernels(int64_t target) {
  return SHEAF_FOR_TARGET(target, coding::kByNibbles);
}

const CodingKernels* gfni_coding_kernels([[maybe_unused]] int64_t target) {
#if HWY_ARCH_X86
  if (target == HWY_AVX3 && has_gfni()) return HWY_CHOOSE_AVX3(coding::kByBitMatrix);
  if (target == HWY_AVX2 && has_gfni()) return HWY_CHOOSE_AVX2(coding::kByBitMatrix);
#endif
  return nullptr;
}

}  // namespace sheaf::cpu
#endif
