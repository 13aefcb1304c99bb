// The lane layer: the vector primitives that all CPU kernels are written in.
//
// Every file named *-inl.h is compiled once for each of Highway's targets, into that target's
// namespace. This one has Highway's guard, which opens again for the next target. The others are
// each included from one file, and need none.
#if defined(SHEAF_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_LANES_INL_H
#undef SHEAF_LANES_INL_H
#else
#define SHEAF_LANES_INL_H
#endif

#include "cpu/simd/targets.h"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "cpu/simd/traffic.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
template <class V, class T>
HWY_INLINE V splat(V, T value) { return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value)); }
template <class V> HWY_INLINE V add(V a, V b) { return hn::Add(a, b); }
template <class V> HWY_INLINE V subtract(V a, V b) { return hn::Sub(a, b); }
template <class V> HWY_INLINE V divide(V a, V b) { return hn::Div(a, b); }
template <class V> HWY_INLINE V negate(V a) { return hn::Neg(a); }
template <class V> HWY_INLINE V maximum(V a, V b) { return hn::Max(a, b); }
template <class V> HWY_INLINE V bit_and(V a, V b) { return hn::And(a, b); }
template <class V> HWY_INLINE V bit_or(V a, V b) { return hn::Or(a, b); }
template <class V> HWY_INLINE V bit_xor(V a, V b) { return hn::Xor(a, b); }
template <class V> HWY_INLINE V nonzero(V a) { return hn::IfThenZeroElse(hn::Eq(a, splat(a, 0)), splat(a, 1)); }
template <int kBits, class V> HWY_INLINE V shift_left(V a) { return hn::ShiftLeft<kBits>(a); }
template <int kBits, class V> HWY_INLINE V shift_right(V a) { return hn::ShiftRight<kBits>(a); }
template <class V> HWY_INLINE V shift_right_by(V a, int bits) { return hn::ShiftRightSame(a, bits); }
// clang-format on

template <class T>
using Full = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Full<T>>;

// The same bits as lanes of T.
template <class T, class V>
HWY_INLINE Vector<T> as(V v) {
  return hn::BitCast(Full<T>(), v);
}

constexpr size_t kVectorBytes = hn::MaxLanes(Full<uint8_t>());

template <class V>
HWY_INLINE void put(Cached, V v, uint8_t* address) {
  hn::StoreU(as<uint8_t>(v), Full<uint8_t>(), address);
}
template <class V>
HWY_INLINE void put(NonTemporal, V v, uint8_t* address) {
  hn::Stream(as<uint8_t>(v), Full<uint8_t>(), address);
}

// Reads bytes, since a unit of a byte-wide kernel may start anywhere.
template <class D>
HWY_INLINE hn::Vec<D> get(D d, const uint8_t* address) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), address));
}

// Orders the non-temporal stores so far before any later store.
inline void fence_nontemporal() { hwy::FlushStream(); }

// Hides a value from the optimiser. An address then stays one register plus constants, where g++
// would spend a register on each vector's offset.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// The same for a vector that was just loaded, which g++ would otherwise load again for each use.
template <class V>
HWY_INLINE V in_register(V vector) {
#if HWY_ARCH_X86 && !defined(__clang__)
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

// Whether a term starts a sum or is added to one. With few terms, starting from zeros would cost a
// tenth of the time.
struct Start {};
struct Continue {};

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
