// Vectors of float16 and fp8 to and from float32, by way of the processor's float16 instructions.
// Included once per target, inside its namespace.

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

// Keeps five bits of the mantissa, the last of which says whether any later one was set. That fits
// a float16 wherever it matters, and rounds to fp8 as the whole value does.
HWY_INLINE Vector<float> round_to_odd(Vector<float> x) {
  const auto bits = as_bits(x);
  const auto dropped = splat(bits, (1 << 18) - 1);
  return as_float(hn::AndNot(dropped, bit_or(bits, add(bit_and(bits, dropped), dropped))));
}

// From the scale of to_float16_value to a code in the upper byte of each lane, above other bits.
template <class Float8>
HWY_INLINE Vector<uint16_t> narrow_to_upper_byte(Float8, Vector<float> first,
                                                 Vector<float> second) {
  constexpr int kDropped = Float16::kMantissaBits - Float8::kMantissaBits;
  constexpr uint32_t kLargest = (Float8::kCeiling - ((127 - Float8::kBias) << 23)) >> 13;
  const auto bits = as<int16_t>(narrow_float16(round_to_odd(first), round_to_odd(second)));
  const auto magnitude = bit_and(bits, splat(bits, 0x7FFF));
  const auto clamped = hn::Min(magnitude, splat(bits, kLargest));
  const auto odd = bit_and(shift_right<kDropped>(clamped), splat(bits, 1));
  const auto rounded = add(add(clamped, splat(bits, (1 << (kDropped - 1)) - 1)), odd);
  const auto code = hn::IfThenElse(hn::Gt(magnitude, splat(bits, 0x7C00)), splat(bits, 0x7F00),
                                   shift_left<8 - kDropped>(rounded));
  return as<uint16_t>(hn::OrAnd(code, bits, splat(bits, 0x8000)));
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
HWY_INLINE Vector<uint16_t> narrow_to_upper_byte(Float8 format, Vector<float> first,
                                                 Vector<float> second) {
  return shift_left<8>(truncate(from_float(format, from_float16_value(format, first)),
                                from_float(format, from_float16_value(format, second))));
}
#endif

// to_float16_bits, for codes in the upper byte of each lane. The lower byte is ignored.
HWY_INLINE Vector<uint16_t> upper_byte_to_float16(Float8E5M2, Vector<uint16_t> bits) {
  return bit_and(bits, splat(bits, 0xFF00));
}
HWY_INLINE Vector<uint16_t> upper_byte_to_float16(Float8E4M3, Vector<uint16_t> bits) {
  const auto spread = bit_and(as<uint16_t>(shift_right<1>(as<int16_t>(bits))), splat(bits, 0xBF80));
  return hn::OrAnd(spread, add(spread, splat(bits, 0x80)), splat(bits, 0x4000));
}

// The inverse of from_float16_value.
HWY_INLINE Vector<float> to_float16_value(Float8E5M2, Vector<float> x) { return x; }
HWY_INLINE Vector<float> to_float16_value(Float8E4M3, Vector<float> x) {
  return multiply(x, splat(x, 1.0 / (1 << (Float16::kBias - Float8E4M3::kBias))));
}
