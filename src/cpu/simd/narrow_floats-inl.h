// Vectors of float16 and fp8 to and from float32, by way of the processor's float16 instructions.
#include "cpu/simd/arithmetic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

// The lower half of each lane of `first`, then of `second`.
template <class V>
HWY_INLINE auto truncate(V first, V second) {
  using Half = hwy::MakeNarrow<hn::TFromV<V>>;
  return hn::ConcatEven(Full<Half>(), as<Half>(second), as<Half>(first));
}

// Converts between one vector of float16 and two of float32.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64
using HalfOfFloat16 = hn::Rebind<hwy::float16_t, Full<float>>;
using HalfOfBits = hn::Rebind<uint16_t, Full<float>>;

HWY_INLINE Vector<float> widen_float16(hn::Vec<HalfOfBits> bits) {
  return hn::PromoteTo(Full<float>(), hn::BitCast(HalfOfFloat16(), bits));
}
HWY_INLINE Vector<uint16_t> narrow_float16(Vector<float> first, Vector<float> second) {
  return hn::Combine(Full<uint16_t>(),
                     hn::BitCast(HalfOfBits(), hn::DemoteTo(HalfOfFloat16(), second)),
                     hn::BitCast(HalfOfBits(), hn::DemoteTo(HalfOfFloat16(), first)));
}

// To a float16 whose fifth mantissa bit also says whether any later one was set. That rounds to fp8
// as the whole value does.
constexpr uint32_t kStickyBit = 1 << 18;
#if HWY_TARGET == HWY_AVX3
// This conversion truncates, so the later bits need not be cleared.
HWY_INLINE Vector<uint16_t> narrow_to_odd(Vector<float> first, Vector<float> second) {
  const auto narrow = [](Vector<uint32_t> bits) HWY_ATTR {
    const auto odd =
        hn::OrAnd(bits, add(bits, splat(bits, kStickyBit - 1)), splat(bits, kStickyBit));
    return hn::Vec<HalfOfBits>{
        _mm512_maskz_cvtps_ph(0xFFFF, as_float(odd).raw, _MM_FROUND_TO_ZERO)};
  };
  return hn::Combine(Full<uint16_t>(), narrow(as_bits(second)), narrow(as_bits(first)));
}
#else
HWY_INLINE Vector<uint16_t> narrow_to_odd(Vector<float> first, Vector<float> second) {
  const auto round = [](Vector<uint32_t> bits) HWY_ATTR {
    const auto later = splat(bits, kStickyBit - 1);
    return as_float(hn::AndNot(later, bit_or(bits, add(bit_and(bits, later), later))));
  };
  return narrow_float16(round(as_bits(first)), round(as_bits(second)));
}
#endif

// Interleaves the upper bytes of two vectors.
HWY_INLINE Vector<uint8_t> upper_bytes(Vector<uint16_t> even, Vector<uint16_t> odd) {
  return as<uint8_t>(hn::OrAnd(shift_right<8>(even), odd, splat(odd, 0xFF00)));
}

// Rounds the magnitude of a float16 to a code in the upper byte. It may exceed the largest code.
template <class Float8>
HWY_INLINE Vector<uint16_t> round_to_upper_byte(Float8, Vector<uint16_t> bits) {
  constexpr int kShift = 8 - (Float16::kMantissaBits - Float8::kMantissaBits);
  constexpr uint16_t kKept = kShift == 0 ? 0x7FFF : 0xFFFF;  // a shift drops the sign by itself
  const auto magnitude = shift_left<kShift>(bit_and(bits, splat(bits, kKept)));
  // An odd code turns a tie into more than a half.
  const auto untied = hn::OrAnd(magnitude, shift_right<8>(magnitude), splat(bits, 1));
  return hn::SaturatedAdd(untied, splat(bits, 0x7F));
}

// From the scale of to_float16_value: the even elements in two vectors, then the odd ones in two.
template <class Float8>
HWY_INLINE Vector<uint8_t> narrow_float8(Float8 format, const Vector<float>* parts) {
  constexpr int kDropped = Float16::kMantissaBits - Float8::kMantissaBits;
  constexpr uint32_t kLargest =
      (Float8::kCeiling - ((127 - Float8::kBias) << 23)) >> (13 + kDropped);
  const auto even = narrow_to_odd(parts[0], parts[1]);
  const auto odd = narrow_to_odd(parts[2], parts[3]);
  const auto rounded =
      upper_bytes(round_to_upper_byte(format, even), round_to_upper_byte(format, odd));
  const auto is_nan = hn::Gt(rounded, splat(rounded, 0x7C00 >> kDropped));
  const auto code =
      hn::IfThenElse(is_nan, splat(rounded, 0x7F), hn::Min(rounded, splat(rounded, kLargest)));
  return hn::OrAnd(code, upper_bytes(even, odd), splat(code, 0x80));
}
#else
// Highway's stand-in for the instructions truncates, and loses infinities and NaNs.
using HalfOfBits = hn::Rebind<uint16_t, Full<float>>;

HWY_INLINE Vector<float> widen_float16(hn::Vec<HalfOfBits> bits) {
  return to_float(Float16{}, hn::PromoteTo(Full<uint32_t>(), bits));
}
HWY_INLINE Vector<uint16_t> narrow_float16(Vector<float> first, Vector<float> second) {
  return truncate(from_float(Float16{}, first), from_float(Float16{}, second));
}

template <class Float8>
HWY_INLINE Vector<uint8_t> narrow_float8(Float8 format, const Vector<float>* parts) {
  Vector<uint32_t> codes[4];
  SHEAF_UNROLL
  for (size_t i = 0; i < 4; ++i)
    codes[i] = from_float(format, from_float16_value(format, parts[i]));
  return as<uint8_t>(
      bit_or(truncate(codes[0], codes[1]), shift_left<8>(truncate(codes[2], codes[3]))));
}
#endif

// Any NaN here shows in the upper half of its bits.
HWY_INLINE Vector<uint8_t> narrow_float8(ExtremeE5M2, const Vector<float>* parts) {
  const Full<uint16_t> halves;
  const auto ones_at_infinities = [halves](const Vector<float>* two, uint16_t one) HWY_ATTR {
    const auto upper = hn::ConcatOdd(halves, as<uint16_t>(two[1]), as<uint16_t>(two[0]));
    return hn::IfThenElseZero(hn::Eq(shift_left<1>(upper), splat(upper, 0xFF00)),
                              splat(upper, one));
  };
  return add(
      narrow_float8(Float8E5M2{}, parts),
      as<uint8_t>(bit_or(ones_at_infinities(parts, 1), ones_at_infinities(parts + 2, 0x100))));
}

// to_float16_bits, from an E4M3 code as a signed number times 128. The exponent's top bit there
// copies the sign. Only a NaN carries into that bit, and leaves it set.
HWY_INLINE Vector<uint16_t> e4m3_to_float16_bits(Vector<uint16_t> spread) {
  return bit_xor(spread, bit_and(add(spread, splat(spread, 0x80)), splat(spread, 0x4000)));
}

// to_float16_bits, for the even and for the odd bytes of a vector.
HWY_INLINE void spread_to_float16(Float8E5M2, Vector<uint16_t> pairs, Vector<uint16_t>* halves) {
  halves[0] = shift_left<8>(pairs);
  halves[1] = bit_and(pairs, splat(pairs, 0xFF00));
}
HWY_INLINE void spread_to_float16(Float8E4M3, Vector<uint16_t> pairs, Vector<uint16_t>* halves) {
  // Each byte as a signed number, times 128.
#if HWY_TARGET == HWY_AVX3
  halves[0].raw = _mm512_maddubs_epi16(splat(pairs, 0x0080).raw, pairs.raw);
  halves[1].raw = _mm512_maddubs_epi16(splat(pairs, 0x8000).raw, pairs.raw);
#else
  halves[0] = as<uint16_t>(shift_right<1>(as<int16_t>(shift_left<8>(pairs))));
  halves[1] = bit_and(as<uint16_t>(shift_right<1>(as<int16_t>(pairs))), splat(pairs, 0xFF80));
#endif
  SHEAF_UNROLL
  for (size_t i = 0; i < 2; ++i) halves[i] = e4m3_to_float16_bits(halves[i]);
}

// The inverse of from_float16_value.
HWY_INLINE Vector<float> to_float16_value(Float8E5M2, Vector<float> x) { return x; }
HWY_INLINE Vector<float> to_float16_value(Float8E4M3, Vector<float> x) {
  return multiply(x, splat(x, 1.0 / (1 << (Float16::kBias - Float8E4M3::kBias))));
}

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
