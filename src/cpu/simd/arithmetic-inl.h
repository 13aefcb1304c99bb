// The primitives that take several of Highway's operations, and the operators and formats over
// them.
#include <sheaf/kernel/task.h>

#include "core/formats.h"
#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

using namespace kernel;

HWY_INLINE Vector<float> as_float(Vector<uint32_t> bits) { return as<float>(bits); }
HWY_INLINE Vector<uint32_t> as_bits(Vector<float> x) { return as<uint32_t>(x); }

template <class V>
HWY_INLINE V sign_mask(V a) {
  using T = hn::TFromV<V>;
  return as<T>(hn::BroadcastSignBit(as<std::make_signed_t<T>>(a)));
}

// Both a and b are below 2^31, which allows the cheaper signed comparison.
template <class V>
HWY_INLINE V if_less(V a, V b, V yes, V no) {
  const auto less = hn::Lt(as<int32_t>(a), as<int32_t>(b));
  return hn::IfThenElse(hn::RebindMask(hn::DFromV<V>(), less), yes, no);
}

// Full products of the lower halves of 64-bit lanes.
HWY_INLINE Vector<uint64_t> multiply_halves(Vector<uint64_t> a, Vector<uint64_t> b) {
  return hn::MulEven(as<uint32_t>(a), as<uint32_t>(b));
}

// Highway 1.0 multiplies neither 8-bit nor 64-bit lanes.
template <class V>
HWY_INLINE V multiply(V a, V b) {
  return hn::Mul(a, b);
}
HWY_INLINE Vector<uint8_t> multiply(Vector<uint8_t> a, Vector<uint8_t> b) {
  const auto x = as<uint16_t>(a);
  const auto y = as<uint16_t>(b);
  const auto odd_bytes = splat(x, 0xFF00);
  const auto odd = hn::Mul(shift_right<8>(x), bit_and(y, odd_bytes));
  return as<uint8_t>(bit_or(odd, hn::AndNot(odd_bytes, hn::Mul(x, y))));
}
HWY_INLINE Vector<uint64_t> multiply(Vector<uint64_t> a, Vector<uint64_t> b) {
  const auto cross =
      add(multiply_halves(shift_right<32>(a), b), multiply_halves(a, shift_right<32>(b)));
  return add(multiply_halves(a, b), shift_left<32>(cross));
}

HWY_INLINE Vector<uint32_t> multiply_high(Vector<uint32_t> a, Vector<uint32_t> b) {
  const auto x = as<uint64_t>(a);
  const auto y = as<uint64_t>(b);
  const auto odd = multiply_halves(shift_right<32>(x), shift_right<32>(y));
  return hn::OddEven(as<uint32_t>(odd), as<uint32_t>(shift_right<32>(multiply_halves(x, y))));
}
HWY_INLINE Vector<uint64_t> multiply_high(Vector<uint64_t> a, Vector<uint64_t> b) {
  const auto a_high = shift_right<32>(a);
  const auto b_high = shift_right<32>(b);
  const auto first = add(multiply_halves(a_high, b), shift_right<32>(multiply_halves(a, b)));
  const auto second = add(multiply_halves(a, b_high), bit_and(first, splat(a, 0xFFFFFFFF)));
  return add(multiply_halves(a_high, b_high), add(shift_right<32>(first), shift_right<32>(second)));
}

template <class V>
HWY_INLINE V minimum(IntegerKind, V a, V b) {
  return hn::Min(a, b);
}
#if HWY_ARCH_X86
// The instruction returns its second operand for zeros and NaNs; the union of both orders is
// IEEE's.
template <class V>
HWY_INLINE V minimum(RealKind, V a, V b) {
  return bit_or(hn::Min(a, b), hn::Min(b, a));
}
#else
// Highway's Min drops NaNs here, but the processor has the IEEE minimum.
HWY_INLINE Vector<float> minimum(RealKind, Vector<float> a, Vector<float> b) {
  return Vector<float>(vminq_f32(a.raw, b.raw));
}
HWY_INLINE Vector<double> minimum(RealKind, Vector<double> a, Vector<double> b) {
  return Vector<double>(vminq_f64(a.raw, b.raw));
}
#endif
template <class V>
HWY_INLINE V minimum(V a, V b) {
  return minimum(KindOf<hn::TFromV<V>>{}, a, b);
}

#include <sheaf/kernel/conversions-inl.h>
#include <sheaf/kernel/operators-inl.h>

#include "core/formats-inl.h"

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
