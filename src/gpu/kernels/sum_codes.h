// Decoding and encoding a thread's 32 elements of one buffer of a sum.
#pragma once

#include "core/scalar_formats.h"
#include "gpu/kernels/sum_tile.h"
#include "gpu/runtime/vendor/device.h"

namespace sheaf::kernel {

// ---- The codes in one word. Narrow floats are converted in pairs. ----

SHEAF_DEVICE void decode_word(float, uint32_t word, float* values) {
  values[0] = scalar::as_float(word);
}
SHEAF_DEVICE uint32_t encode_word(float, const float* values) { return scalar::as_bits(values[0]); }

template <class Narrow>
SHEAF_DEVICE void decode_word(Narrow element, uint32_t word, float* values) {
  constexpr uint32_t kPairBits = 16 * sizeof(Narrow);
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 32 / kPairBits; ++i) {
    const auto bits = static_cast<scalar::PairBits<Narrow>>(word >> i * kPairBits);
    const FloatPair pair = scalar::to_floats(element, uint32_t{bits});
    values[2 * i] = pair.low;
    values[2 * i + 1] = pair.high;
  }
}
template <class Narrow>
SHEAF_DEVICE uint32_t encode_word(Narrow element, const float* values) {
  constexpr uint32_t kPairBits = 16 * sizeof(Narrow);
  uint32_t word = 0;
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 32 / kPairBits; ++i)
    word |= scalar::from_floats(element, {values[2 * i], values[2 * i + 1]}) << i * kPairBits;
  return word;
}

SHEAF_DEVICE void decode_word(Fixed8 element, uint32_t word, float* values) {
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 4; ++i) values[i] = scalar::to_float(element, word >> 8 * i & 0xFF);
}
SHEAF_DEVICE uint32_t encode_word(Fixed8 element, const float* values) {
  uint32_t word = 0;
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 4; ++i) word |= (scalar::from_float(element, values[i]) & 0xFF) << 8 * i;
  return word;
}

// The magnitudes of a word's even and odd fp4 codes, as bytes of Float8E5M2.
template <class Selectors>
SHEAF_DEVICE uint32_t look_up_float4(Selectors kind, uint32_t selectors) {
  constexpr uint64_t kTable = Float4E2M1::kMagnitudes;
  return vendor::permute(kind, static_cast<uint32_t>(kTable), kTable >> 32, selectors);
}
template <class Selectors>
SHEAF_DEVICE Array<uint32_t, 2> float4_magnitudes(ByteSelectors, Selectors kind, uint32_t word) {
  return {{look_up_float4(kind, word & 0x07070707), look_up_float4(kind, word >> 4 & 0x07070707)}};
}
template <class Selectors>
SHEAF_DEVICE Array<uint32_t, 2> float4_magnitudes(NibbleSelectors, Selectors kind, uint32_t word) {
  const uint32_t low = look_up_float4(kind, word & 0x77777777);
  const uint32_t high = look_up_float4(kind, (word & 0x77777777) >> 16);
  return {{vendor::permute(kind, low, high, 0x6420), vendor::permute(kind, low, high, 0x7531)}};
}

template <class Selectors = vendor::Selectors>
SHEAF_DEVICE void decode_word(Float4E2M1, uint32_t word, float* values) {
  const Array<uint32_t, 2> magnitudes = float4_magnitudes(Selectors{}, Selectors{}, word);
  float even[4];
  float odd[4];
  decode_word(Float8E5M2{}, magnitudes.at[0] | (word << 4 & 0x80808080), even);
  decode_word(Float8E5M2{}, magnitudes.at[1] | (word & 0x80808080), odd);
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 4; ++i) {
    values[2 * i] = even[i];
    values[2 * i + 1] = odd[i];
  }
}
SHEAF_DEVICE uint32_t encode_word(Float4E2M1 element, const float* values) {
  uint32_t word = 0;
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 8; ++i) word |= scalar::from_float(element, values[i]) << 4 * i;
  return word;
}

// ---- All of a thread's elements. Word by word, so that few values are live at once. ----

// `factor` is that of the lane's own scale. This gives that of the block which has the lane's run.
SHEAF_DEVICE float factor_of_run(Unscaled, float, uint32_t) { return 1; }
SHEAF_DEVICE float factor_of_run(MxScaled, float factor, uint32_t run) {
  const uint32_t owner = (run * kWarpLanes + lane_index()) / kLanesPerScale;
  return scalar::as_float(shuffle(scalar::as_bits(factor), owner));
}

SHEAF_DEVICE float scaled(Unscaled, float value, float) { return value; }
SHEAF_DEVICE float scaled(MxScaled, float value, float factor) {
  return scalar::multiply(value, factor);
}

template <class F>
SHEAF_DEVICE void add_codes(F, const uint32_t* words, uint32_t scale, float weight,
                            Values& totals) {
  constexpr size_t kCodes = 32 / F::kBits;
  const typename F::Scaling scaling{};
  float factor = 1;
  SHEAF_UNROLL
  for (size_t first = 0; first < kThreadElements; first += kCodes) {
    if (first % kRunElements == 0)
      factor = factor_of_run(scaling, scalar::as_float(scale_bits(scale)), first / kRunElements);
    float values[kCodes];
    decode_word(typename F::Element{}, words[first / kCodes], values);
    SHEAF_UNROLL
    for (size_t i = 0; i < kCodes; ++i)
      totals[first + i] += scalar::multiply(scaled(scaling, values[i], factor), weight);
  }
}

template <class F>
SHEAF_DEVICE Codes<F::kBits> encode_totals(F, const Values& totals, uint32_t scale) {
  constexpr size_t kCodes = 32 / F::kBits;
  const typename F::Scaling scaling{};
  Codes<F::kBits> codes;
  float factor = 1;
  SHEAF_UNROLL
  for (size_t first = 0; first < kThreadElements; first += kCodes) {
    if (first % kRunElements == 0)
      factor = factor_of_run(scaling, scalar::reciprocal_of_scale(scale), first / kRunElements);
    float values[kCodes];
    SHEAF_UNROLL
    for (size_t i = 0; i < kCodes; ++i) values[i] = scaled(scaling, totals[first + i], factor);
    codes.at[first / kCodes] = encode_word(typename F::Element{}, values);
  }
  return codes;
}

}  // namespace sheaf::kernel
