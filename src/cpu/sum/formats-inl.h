// Each format's load and store, with the elements in their natural order, so that formats can mix.
#include "cpu/simd/conversions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::sum {

using Floats = Vector<float>;
constexpr size_t kLanes = kVectorBytes / sizeof(float);
constexpr size_t kBlockVectors = kBlockElements / kLanes;

HWY_INLINE Floats broadcast(float x) { return hn::Set(Full<float>(), x); }

// ---- Loads of a block. E4M3 comes out over 256, and Fixed8 times 64: `scaled` undoes that. ----

HWY_INLINE void load_block(float, const uint8_t* data, Floats* values) {
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i)
    values[i] = get(Full<float>(), data + i * kVectorBytes);
}

// One shuffle puts each element in the upper half of its lane, and clears the lower.
HWY_INLINE void load_block(BFloat16, const uint8_t* data, Floats* values) {
  const auto lane = hn::Iota(Full<uint32_t>(), 0);
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i) {
#if HWY_TARGET == HWY_AVX3
    const auto halves = shift_left<16>(add(lane, splat(lane, i * kLanes)));
    values[i] = as<float>(Vector<uint16_t>{
        _mm512_maskz_permutexvar_epi16(0xAAAAAAAA, halves.raw, get(Full<uint16_t>(), data).raw)});
#else
    const size_t start = i * kVectorBytes / 2;
    const auto bytes = add(multiply(lane, splat(lane, 0x02020000)),
                           splat(lane, 0x01008080 + start % 16 * 0x01010000));
    values[i] = as<float>(hn::TableLookupBytesOr0(
        hn::LoadDup128(Full<uint8_t>(), data + start / 16 * 16), as<uint8_t>(bytes)));
#endif
  }
}

HWY_INLINE void load_block(Float16, const uint8_t* data, Floats* values) {
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i)
    values[i] = widen_float16(get(HalfOfBits(), data + i * kVectorBytes / 2));
}

HWY_INLINE Vector<uint16_t> float16_bits_of(Float8E5M2, Vector<uint16_t> signed_codes) {
  return shift_left<8>(signed_codes);
}
HWY_INLINE Vector<uint16_t> float16_bits_of(Float8E4M3, Vector<uint16_t> signed_codes) {
  return e4m3_to_float16_bits(shift_left<7>(signed_codes));
}

// Through float16, since a shift straight into float32 makes subnormals, which multiply slowly.
template <class Float8>
HWY_INLINE void load_block(Float8 element, const uint8_t* data, Floats* values) {
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; i += 2) {
    const auto codes = get(hn::Rebind<int8_t, Full<int16_t>>(), data + i * kLanes);
    const auto bits = float16_bits_of(element, as<uint16_t>(hn::PromoteTo(Full<int16_t>(), codes)));
    values[i] = widen_float16(hn::LowerHalf(HalfOfBits(), bits));
    values[i + 1] = widen_float16(hn::UpperHalf(HalfOfBits(), bits));
  }
}

HWY_INLINE void load_block(Fixed8, const uint8_t* data, Floats* values) {
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i) {
    const auto codes = get(hn::Rebind<int8_t, Full<float>>(), data + i * kLanes);
    values[i] = hn::ConvertTo(Full<float>(), hn::PromoteTo(Full<int32_t>(), codes));
  }
}

// ---- A block's terms: its elements, times its scale, times any weight ----

// For each scale byte, a float that a function makes of it.
template <class Entry>
struct ScaleTable {
  template <class Make>
  constexpr explicit ScaleTable(Make make) {
    for (uint32_t scale = 0; scale <= kNanScale; ++scale) entries[scale] = make(scale);
  }
  HWY_INLINE Floats operator[](uint8_t scale) const {
    return as<float>(hn::Set(Full<Entry>(), entries[scale]));
  }

  Entry entries[kNanScale + 1] = {};
};
constexpr ScaleTable<uint32_t> kScales([](uint32_t scale) { return scale_bits(scale); });
constexpr ScaleTable<uint32_t> kScalesOver64([](uint32_t scale) { return scale_bits(scale, -6); });

// The tags for weights, made for one source.
struct Unweighted {
  HWY_INLINE Unweighted(const float*) {}
  static HWY_INLINE Floats apply(Floats x) { return x; }
};
struct Weighted {
  HWY_INLINE Weighted(const float* given) : weight(broadcast(*given)) {}
  HWY_INLINE Floats apply(Floats x) const { return multiply(x, weight); }

  Floats weight;
};

template <class Element>
HWY_INLINE Floats scaled(Unscaled, Element, Floats x, const uint8_t*, size_t) {
  return x;
}
HWY_INLINE Floats scaled(Unscaled, Float8E4M3 element, Floats x, const uint8_t*, size_t) {
  return from_float16_value(element, x);
}
template <class Element>
HWY_INLINE Floats scaled(MxScaled, Element element, Floats x, const uint8_t* scales, size_t block) {
  return multiply(scaled(Unscaled{}, element, x, scales, block), kScales[scales[block]]);
}
HWY_INLINE Floats scaled(MxScaled, Fixed8, Floats x, const uint8_t* scales, size_t block) {
  return multiply(x, kScalesOver64[scales[block]]);
}
#if HWY_TARGET == HWY_AVX3
// 256 times a scale may be no float, but this instruction takes the exponent.
constexpr ScaleTable<float> kExponentsPlus8([](uint32_t scale) {
  return scale == kNanScale ? __builtin_nanf("") : static_cast<float>(scale) - 127 + 8;
});
HWY_INLINE Floats scaled(MxScaled, Float8E4M3, Floats x, const uint8_t* scales, size_t block) {
  return Floats{_mm512_maskz_scalef_ps(0xFFFF, x.raw, kExponentsPlus8[scales[block]].raw)};
}
#endif

template <class F, class Weighting>
HWY_INLINE void decode_block(F, const Weighting& weighting, const uint8_t* data,
                             const uint8_t* scales, size_t block, Floats* terms) {
  const typename F::Element element{};
  load_block(element, data, terms);
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i)
    terms[i] = weighting.apply(scaled(typename F::Scaling{}, element, terms[i], scales, block));
}

// The bfloat16 that an fp4 code times a scale is. Tables of these take the place of products, which
// would be slow for a block of zeros: under its scale, other codes are subnormal.
constexpr uint32_t scaled_float4(uint32_t code, uint32_t scale) {
  const uint32_t sign = (code & 8) << 12;
  const uint32_t bits = float4_bits(code & 7) >> 16;
  if (scale == kNanScale) return sign | kMagnitudeBits >> 16;
  if (bits == 0) return sign;
  const int exponent = static_cast<int>((bits >> 7) + scale) - 127;
  if (exponent > 254) return sign | kInfinityBits >> 16;
  return sign |
         (exponent > 0 ? exponent << 7 | (bits & 0x7F) : (0x80 | (bits & 0x7F)) >> (1 - exponent));
}

#if HWY_TARGET == HWY_AVX3
struct ScaledFloat4 {
  constexpr ScaledFloat4() {
    for (uint32_t scale = 0; scale <= kNanScale; ++scale) {
      for (uint32_t code = 0; code < 16; ++code)
        bits[scale][code] = scaled_float4(code, scale) << 16;
    }
  }
  alignas(64) uint32_t bits[kNanScale + 1][16] = {};
};
constexpr ScaledFloat4 kScaledFloat4;

// One vector holds the block's 16 possible values, and each code looks its own up.
template <class Weighting>
HWY_INLINE void decode_block(MxFloat4, const Weighting& weighting, const uint8_t* data,
                             const uint8_t* scales, size_t block, Floats* terms) {
  const Floats table = as_float(hn::Load(Full<uint32_t>(), kScaledFloat4.bits[scales[block]]));
  const auto bytes = hn::LoadDup128(Full<uint8_t>(), data);
  const auto lane = hn::Iota(Full<uint32_t>(), 0);
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i) {
    // The look-up reads only the low four bits of each lane.
    const auto byte = as<uint8_t>(add(shift_right<1>(lane), splat(lane, 8 * i)));
    const auto codes = as<uint32_t>(hn::TableLookupBytes(bytes, byte)) >>
                       shift_left<2>(bit_and(lane, splat(lane, 1)));
    terms[i] = weighting.apply(hn::TableLookupLanes(table, hn::Indices512<float>{codes.raw}));
  }
}
#else
// The low and the high byte of each.
struct ScaledFloat4 {
  constexpr ScaledFloat4() {
    for (uint32_t scale = 0; scale <= kNanScale; ++scale) {
      for (uint32_t code = 0; code < 16; ++code) {
        const uint32_t bits = scaled_float4(code, scale);
        bytes[scale][0][code] = static_cast<uint8_t>(bits);
        bytes[scale][1][code] = static_cast<uint8_t>(bits >> 8);
      }
    }
  }

  alignas(32) uint8_t bytes[kNanScale + 1][2][16] = {};
};
constexpr ScaledFloat4 kScaledFloat4;

// Where each code starts out, so that the interleaves and shifts below leave them in order.
struct Float4Order {
  constexpr Float4Order() {
    for (size_t at = 0; at < kBlockElements; ++at) {
      const size_t vector = at / kVectorBytes * 4 + at % 16 / 8 * 2 + at % 2;
      const size_t lane = at % kVectorBytes / 16 * 4 + at % 8 / 2;
      bytes[at] = static_cast<uint8_t>((vector * kLanes + lane) / 2);
    }
  }
  uint8_t bytes[kBlockElements] = {};
};
constexpr Float4Order kFloat4Order;

template <class Weighting>
HWY_INLINE void decode_block(MxFloat4, const Weighting& weighting, const uint8_t* data,
                             const uint8_t* scales, size_t block, Floats* terms) {
  const Full<uint8_t> bytes;
  const auto& tables = kScaledFloat4.bytes[scales[block]];
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; i += 4) {
    const auto both = as<uint16_t>(hn::TableLookupBytes(
        hn::LoadDup128(bytes, data), get(bytes, kFloat4Order.bytes + i * kLanes)));
    // Every other pair of bytes wants its low nibbles, which the product moves up.
    const auto moved = multiply(both, as<uint16_t>(hn::Set(Full<uint32_t>(), 0x00010010)));
    const auto codes = as<uint8_t>(bit_and(shift_right<4>(moved), splat(moved, 0x0F0F)));
    const auto low = hn::TableLookupBytes(hn::LoadDup128(bytes, tables[0]), codes);
    const auto high = hn::TableLookupBytes(hn::LoadDup128(bytes, tables[1]), codes);
    BFloat16Conversion::widen(as<uint32_t>(hn::InterleaveLower(bytes, low, high)), terms + i);
    BFloat16Conversion::widen(as<uint32_t>(hn::InterleaveUpper(bytes, low, high)), terms + i + 2);
  }
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i) terms[i] = weighting.apply(terms[i]);
}
#endif

// ---- Stores. Each makes one vector of codes, from as many vectors of values as that takes. ----

HWY_INLINE Floats narrow(float, const Floats* values) { return values[0]; }

HWY_INLINE Vector<uint16_t> narrow(BFloat16, const Floats* values) {
  Vector<uint16_t> halves[2];
  SHEAF_UNROLL
  for (size_t i = 0; i < 2; ++i) {
    // Rounding could carry a NaN's payload into its sign.
    const Floats rounded = as_float(round_to_upper_half(as_bits(values[i])));
    const Floats nan = as_float(hn::Set(Full<uint32_t>(), kMagnitudeBits));
    halves[i] = as<uint16_t>(hn::IfThenElse(hn::Eq(values[i], values[i]), rounded, nan));
  }
  return hn::ConcatOdd(Full<uint16_t>(), halves[1], halves[0]);
}

HWY_INLINE Vector<uint16_t> narrow(Float16, const Floats* values) {
  return narrow_float16(values[0], values[1]);
}

template <class Float8>
HWY_INLINE Vector<uint8_t> narrow(Float8 element, const Floats* values) {
  Floats parts[4];
  SHEAF_UNROLL
  for (size_t i = 0; i < 4; ++i) parts[i] = to_float16_value(element, values[i]);
  // That conversion interleaves its first two vectors with its last two.
  const auto pairs = as<uint16_t>(narrow_float8(element, parts));
  return truncate(pairs, shift_right<8>(pairs));
}

// The low byte of each lane of four vectors, in order.
HWY_INLINE Vector<uint8_t> low_bytes(const Vector<uint32_t>* lanes) {
#if HWY_TARGET == HWY_AVX2
  // The packs keep to each half of a vector, and one permute at the end puts that right.
  const auto low = [lanes](size_t i)
                       HWY_ATTR { return bit_and(lanes[i], splat(lanes[i], 0xFF)).raw; };
  const __m256i packed =
      _mm256_packus_epi16(_mm256_packus_epi32(low(0), low(1)), _mm256_packus_epi32(low(2), low(3)));
  return {_mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return truncate_all(lanes, Count<4>{});
#endif
}

template <class Element>
HWY_INLINE Vector<uint8_t> narrow_to_bytes(Element element, const Floats* values) {
  Vector<uint32_t> codes[4];
  SHEAF_UNROLL
  for (size_t i = 0; i < 4; ++i) codes[i] = from_float(element, values[i]);
  return low_bytes(codes);
}

HWY_INLINE Vector<uint8_t> narrow(Fixed8 element, const Floats* values) {
  return narrow_to_bytes(element, values);
}

HWY_INLINE Vector<uint8_t> narrow(Float4E2M1 element, const Floats* values) {
  const auto first = as<uint16_t>(narrow_to_bytes(element, values));
  const auto second = as<uint16_t>(narrow_to_bytes(element, values + 4));
  return truncate(bit_or(first, shift_right<4>(first)), bit_or(second, shift_right<4>(second)));
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::sum
HWY_AFTER_NAMESPACE();
