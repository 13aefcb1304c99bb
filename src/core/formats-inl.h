// The arithmetic of the block formats, over lane primitives. Like conversions-inl.h, it is included
// once for scalars and once for each SIMD target.

template <class V>
SHEAF_INLINE auto magnitude_bits(V x) {
  const auto bits = as_bits(x);
  return bit_and(bits, splat(bits, kMagnitudeBits));
}

// The bits of |x|, held to the element's largest value. A NaN gives that value too.
template <class Element, class V>
SHEAF_INLINE auto saturated_bits(Element, V x) {
  const auto magnitude = magnitude_bits(x);
  return minimum(magnitude, splat(magnitude, Element::kCeiling));
}

// The last place of 2^17 is 1/64, so the low byte of a float from there on counts in that unit.
template <class Bits>
SHEAF_INLINE auto to_float(Fixed8, Bits bits) {
  const auto zero = splat(bits, 0x48000080);
  return subtract(as_float(bit_xor(bits, zero)), as_float(zero));
}

// Only the low byte of the result counts.
template <class V>
SHEAF_INLINE auto from_float(Fixed8 element, V x) {
  const auto bits = as_bits(x);
  const auto held = bit_or(saturated_bits(element, x), bit_and(bits, splat(bits, ~kMagnitudeBits)));
  return as_bits(add(as_float(held), as_float(splat(bits, 0x48400000))));
}

template <class V>
SHEAF_INLINE auto from_float(Float4E2M1 element, V x) {
  const auto held = saturated_bits(element, x);
  // The anchor's last place is the format's, so adding it makes the hardware round. The code is
  // then the steps above the anchor plus twice its exponent, whose bias the 6 cancels.
  const auto binade = maximum(bit_and(held, splat(held, kInfinityBits)), splat(held, 127 << 23));
  const auto anchor = add(binade, splat(held, (22 << 23) + 6));
  const auto rounded = as_bits(add(as_float(held), as_float(anchor)));
  return bit_or(bit_and(add(rounded, shift_right<22>(rounded)), splat(held, 7)),
                bit_and(shift_right<28>(as_bits(x)), splat(held, 8)));
}

template <class Element, class Bits>
SHEAF_INLINE auto reciprocal_of_ceiling(Element, Bits like) {
  const auto ceiling = as_float(splat(like, Element::kCeiling));
  return divide(splat(ceiling, 1), ceiling);
}

// The scale byte of a block, from the bits of its largest magnitude, and of that times the above.
template <class Element, class Bits>
SHEAF_INLINE Bits choose_scale(Element, Bits largest, Bits wanted, bool floors) {
  const auto top_exponent = splat(largest, (Element::kCeiling >> 23) - 127);
  const auto floored = subtract(maximum(shift_right<23>(largest), top_exponent), top_exponent);

  const auto above = shift_right<23>(add(wanted, splat(largest, 0x7FFFFF)));
  // The least scale, 2^-127, is a subnormal.
  const auto rounded_up = if_less(splat(largest, scale_bits(0)), wanted,
                                  minimum(above, splat(largest, kNanScale - 1)), splat(largest, 0));

  return if_less(largest, splat(largest, kInfinityBits), floors ? floored : rounded_up,
                 splat(largest, kNanScale));
}

template <class Element, class Bits>
SHEAF_INLINE Bits choose_scale(Element element, Bits largest, bool floors) {
  const auto wanted = multiply(as_float(largest), reciprocal_of_ceiling(element, largest));
  return choose_scale(element, largest, as_bits(wanted), floors);
}

// What a block's totals are multiplied by. It is finite even for kNanScale, so that padding stays
// 0.
template <class Bits>
SHEAF_INLINE auto reciprocal_of_scale(Bits scale) {
  const auto largest = splat(scale, kNanScale - 1);
  const auto normal = shift_left<23>(subtract(largest, minimum(scale, largest)));
  return as_float(maximum(normal, splat(scale, scale_bits(0))));
}

// x / divisor, where a power of two has an exact reciprocal and so needs no division.
template <class V, size_t N>
SHEAF_INLINE void divide_all(V (&values)[N], uint32_t divisor) {
  const V by = splat(values[0], static_cast<float>(divisor));
  if ((divisor & (divisor - 1)) == 0) {
    const V reciprocal = as_float(subtract(splat(as_bits(by), 254U << 23), as_bits(by)));
    SHEAF_UNROLL
    for (V& value : values) value = multiply(value, reciprocal);
  } else {
    SHEAF_UNROLL
    for (V& value : values) value = divide(value, by);
  }
}
