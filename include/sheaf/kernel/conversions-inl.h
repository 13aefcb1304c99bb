// Narrow floats to and from float32, over lane primitives. Included as operators-inl.h is.
//
// Bit patterns sit in the low bits of unsigned lanes. Rounding is to nearest even.

// Every fp8 value is a float16 times a power of two, and most processors convert float16 directly.
template <class Bits>
SHEAF_INLINE Bits to_float16_bits(Float8E5M2, Bits bits) {
  return shift_left<8>(bits);
}
template <class Bits>
SHEAF_INLINE Bits to_float16_bits(Float8E4M3, Bits bits) {
  // Adding the sign bit to itself moves it up one place. The NaN, all ones, carries into the gap.
  const Bits spread = shift_left<7>(add(bits, bit_and(bits, splat(bits, 0x80))));
  return bit_or(spread, bit_and(add(spread, splat(bits, 0x80)), splat(bits, 0x4000)));
}
template <class V>
SHEAF_INLINE V from_float16_value(Float8E5M2, V x) {
  return x;
}
template <class V>
SHEAF_INLINE V from_float16_value(Float8E4M3, V x) {
  return multiply(x, splat(x, 1 << (Float16::kBias - Float8E4M3::kBias)));
}

template <class Bits>
SHEAF_INLINE auto to_float(BFloat16, Bits bits) {
  return as_float(shift_left<16>(bits));
}

template <class Bits>
SHEAF_INLINE auto to_float(Float16, Bits bits) {
  const Bits rebias = splat(bits, (127 - Float16::kBias) << 23);
  const Bits exponent_one = splat(bits, 1 << 23);
  const Bits magnitude = shift_left<13>(bit_and(bits, splat(bits, 0x7FFF)));
  const Bits normal = add(magnitude, rebias);
  // Lends a subnormal the leading one that it lacks, then subtracts it.
  const Bits subnormal =
      as_bits(subtract(as_float(add(normal, exponent_one)), as_float(add(rebias, exponent_one))));
  const Bits finite = if_less(magnitude, exponent_one, subnormal, normal);
  const Bits any = if_less(magnitude, splat(bits, 31 << 23), finite, add(normal, rebias));
  return as_float(bit_or(any, shift_left<16>(bit_and(bits, splat(bits, 0x8000)))));
}

template <class Float8, class Bits>
SHEAF_INLINE auto to_float(Float8 format, Bits bits) {
  return from_float16_value(format, to_float(Float16{}, to_float16_bits(format, bits)));
}

// The upper half is the bfloat16. A NaN must have no bit set in its lower half.
template <class Bits>
SHEAF_INLINE Bits round_to_upper_half(Bits bits) {
  const Bits odd = bit_and(shift_right<16>(bits), splat(bits, 1));
  return add(add(bits, splat(bits, 0x7FFF)), odd);
}

template <class V>
SHEAF_INLINE auto from_float(BFloat16, V x) {
  const auto bits = as_bits(x);
  return if_less(splat(bits, 0x7F800000), bit_and(bits, splat(bits, 0x7FFFFFFF)),
                 splat(bits, 0x7FFF), shift_right<16>(round_to_upper_half(bits)));
}

template <class Format, class V>
SHEAF_INLINE auto from_float(Format, V x) {
  constexpr int kDropped = 23 - Format::kMantissaBits;
  constexpr int kWidth = 8 * sizeof(Format);
  constexpr uint32_t kSign = 1U << (kWidth - 1);
  const auto bits = as_bits(x);
  const auto infinity = splat(bits, 0x7F800000);
  const auto min_normal = splat(bits, (128 - Format::kBias) << 23);
  const auto magnitude = bit_and(bits, splat(bits, 0x7FFFFFFF));
  const auto clamped = minimum(magnitude, splat(bits, Format::kCeiling));
  // The last place of `anchor` is the format's last place, so adding it makes the hardware round.
  const auto binade = maximum(bit_and(clamped, infinity), min_normal);
  const auto anchor = add(binade, splat(bits, kDropped << 23));
  const auto steps = subtract(as_bits(add(as_float(clamped), as_float(anchor))), anchor);
  const auto code = add(steps, shift_right<kDropped>(subtract(binade, min_normal)));
  return bit_or(if_less(infinity, magnitude, splat(bits, kSign - 1), code),
                bit_and(shift_right<32 - kWidth>(bits), splat(bits, kSign)));
}

template <class V>
SHEAF_INLINE auto one_if_infinite(V x) {
  const auto bits = as_bits(x);
  const auto from_infinity =
      bit_xor(bit_and(bits, splat(bits, 0x7FFFFFFF)), splat(bits, 0x7F800000));
  return if_less(from_infinity, splat(bits, 1), splat(bits, 1), splat(bits, 0));
}

// An infinity's code comes after the largest finite one.
template <class V>
SHEAF_INLINE auto from_float(ExtremeE5M2, V x) {
  return add(from_float(Float8E5M2{}, x), one_if_infinite(x));
}
