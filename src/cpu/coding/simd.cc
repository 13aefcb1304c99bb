// Compiles the coding kernels for every SIMD target.
#include "cpu/simd/targets.h"

#include <cstring>

#include "cpu/coding/kernels.h"
#include "cpu/coding/multipliers.h"
#include "erasure/verdicts.h"

#if defined(SHEAF_GFNI_HEADER)
#include SHEAF_GFNI_HEADER
#elif HWY_ARCH_X86
#include "cpu/coding/gfni.h"
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/coding/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#define SHEAF_LANES_INLINE HWY_INLINE

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

namespace hn = hwy::HWY_NAMESPACE;
namespace galois = kernel::galois;

using Lanes = hn::ScalableTag<uint8_t>;
using Bytes = hn::Vec<Lanes>;
constexpr size_t kVectorBytes = hn::MaxLanes(Lanes());

HWY_INLINE Bytes zero_bytes() { return hn::Zero(Lanes()); }
HWY_INLINE Bytes load_bytes(const uint8_t* address) { return hn::LoadU(Lanes(), address); }
HWY_INLINE void put(Cached, Bytes x, uint8_t* address) { hn::StoreU(x, Lanes(), address); }
HWY_INLINE void put(NonTemporal, Bytes x, uint8_t* address) { hn::Stream(x, Lanes(), address); }
HWY_INLINE void fence_nontemporal() { hwy::FlushStream(); }
HWY_INLINE Bytes bit_xor(Bytes a, Bytes b) { return hn::Xor(a, b); }
HWY_INLINE Bytes bit_and(Bytes a, Bytes b) { return hn::And(a, b); }
HWY_INLINE Bytes bit_or(Bytes a, Bytes b) { return hn::Or(a, b); }
HWY_INLINE bool is_zero(Bytes x) { return hn::AllTrue(Lanes(), hn::Eq(x, zero_bytes())); }

// Left to regroup a row's sums, g++ runs out of the sixteen registers.
HWY_INLINE Bytes in_register(Bytes x) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3
  asm volatile("" : "+x"(x.raw));
#endif
  return x;
}

// Looks each half of a byte up in a table of 16 products.
struct ByNibbles {
  using Table = NibbleTables;
  static constexpr size_t kParts = 2;

  static HWY_INLINE Bytes load(const Table* table, size_t p) {
    return hn::LoadDup128(Lanes(), p == 0 ? table->low : table->high);
  }
  static HWY_INLINE Bytes part(Bytes x, size_t p) {
    return p == 0 ? hn::And(x, hn::Set(Lanes(), 15)) : hn::ShiftRight<4>(x);
  }
  static HWY_INLINE Bytes times(Bytes table, Bytes nibbles) {
    return hn::TableLookupBytes(table, nibbles);
  }
};

#include "cpu/coding/loop-inl.h"

constexpr CodingKernels kByNibbles = make_kernels<ByNibbles>();

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// To multiply by a constant is a linear map of a byte's bits, which GFNI does in one instruction.
struct ByBitMatrix {
  using Table = BitMatrix;
  static constexpr size_t kParts = 1;

  static HWY_INLINE Bytes load(const Table* table, size_t) {
    return hn::BitCast(Lanes(), hn::Set(hn::ScalableTag<uint64_t>(), table->bits));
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
  if (target == HWY_AVX3) return HWY_CHOOSE_AVX3(coding::kByNibbles);
  if (target == HWY_AVX2) return HWY_CHOOSE_AVX2(coding::kByNibbles);
  if (target == HWY_SSE4) return HWY_CHOOSE_SSE4(coding::kByNibbles);
  return SHEAF_CHOOSE_NEON(coding::kByNibbles);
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
