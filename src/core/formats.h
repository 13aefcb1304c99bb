// The formats of the fused sum, as tags for the kernels and as a table for the host.
#pragma once

#include <sheaf/kernel/reductions.h>
#include <sheaf/kernel/vendor.h>
#include <sheaf/sheaf.h>

#include <array>
#include <utility>

namespace sheaf::kernel {

// The elements that only block formats have. `kCeiling` is as in elements.h.
struct Float4E2M1 {
  static constexpr uint32_t kCeiling = 0x40C00000;  // 6
  // 0, 0.5, 1, 1.5, 2, 3, 4 and 6, each as a byte of Float8E5M2. A code's top bit is the sign.
  static constexpr uint64_t kMagnitudes = 0x464442403E3C3800;
};
struct Fixed8 {                                     // a signed byte over 64
  static constexpr uint32_t kCeiling = 0x3FFE0000;  // 127 / 64
};

// How a format's elements are scaled. Each kernel has overloads for these tags, so the compiler
// names every place that lacks one for a new tag.
struct Unscaled {
  static constexpr size_t kBlockElements = 0;
  static constexpr sheaf_scale_type_t kType = SHEAF_SCALE_TYPE_NONE;
  static constexpr size_t kScaleBytes = 0;
};
struct MxScaled {  // as in OCP Microscaling
  static constexpr size_t kBlockElements = 32;
  static constexpr sheaf_scale_type_t kType = SHEAF_SCALE_TYPE_E8M0;
  static constexpr size_t kScaleBytes = 1;
};

// The kernels of every format work on so many elements at a time.
constexpr size_t kBlockElements = MxScaled::kBlockElements;

template <sheaf_format_t kValue, class T, class Scales = Unscaled, size_t kWidth = 8 * sizeof(T)>
struct Format {
  using Element = T;
  using Scaling = Scales;
  static constexpr uint32_t kId = kValue;
  static constexpr size_t kBits = kWidth;
  static constexpr bool kHasScales = Scales::kBlockElements != 0;
};
using MxFloat4 = Format<SHEAF_FORMAT_MXFP4, Float4E2M1, MxScaled, 4>;

// Tables are indexed by sheaf_format_t, so an assertion below holds the list to that order.
using Formats =
    List<Format<SHEAF_FORMAT_FLOAT32, float>, Format<SHEAF_FORMAT_BFLOAT16, BFloat16>,
         Format<SHEAF_FORMAT_FLOAT16, Float16>, Format<SHEAF_FORMAT_FLOAT8_E4M3, Float8E4M3>,
         Format<SHEAF_FORMAT_FLOAT8_E5M2, Float8E5M2>,
         Format<SHEAF_FORMAT_MXFP8_E4M3, Float8E4M3, MxScaled>,
         Format<SHEAF_FORMAT_MXFP8_E5M2, Float8E5M2, MxScaled>, MxFloat4,
         Format<SHEAF_FORMAT_MXINT8, Fixed8, MxScaled>>;

constexpr uint32_t kMagnitudeBits = 0x7FFFFFFF;
constexpr uint32_t kInfinityBits = 0x7F800000;
constexpr uint32_t kNanScale = 255;

// The bits of the float32 2^(scale - 127 + shift), or of a NaN for kNanScale. `shift` is from -22
// to 0.
SHEAF_INLINE constexpr uint32_t scale_bits(uint32_t scale, int shift = 0) {
  const int exponent = static_cast<int>(scale) + shift;
  if (scale == kNanScale) return kMagnitudeBits;
  return exponent > 0 ? static_cast<uint32_t>(exponent) << 23 : 1U << (22 + exponent);
}

// The bits of the float32 that an fp4 code stands for.
SHEAF_INLINE constexpr uint32_t float4_bits(uint32_t code) {
  const uint32_t magnitude = Float4E2M1::kMagnitudes >> 8 * (code & 7) & 0xFF;
  const uint32_t rebias = magnitude != 0 ? (127 - Float8E5M2::kBias) << 23 : 0;
  return (code & 8) << 28 | ((magnitude << (23 - Float8E5M2::kMantissaBits)) + rebias);
}

// The bits of the least total that is too large for a format: it rounds past the largest finite
// element, or its block, with the scale rounded up, decodes it as 2^128.
template <class T, class Scaling>
inline constexpr uint32_t kMinOverflow = kInfinityBits;
template <>
inline constexpr uint32_t kMinOverflow<BFloat16, Unscaled> = 0x7F7F8000;
template <>
inline constexpr uint32_t kMinOverflow<Float16, Unscaled> = 0x477FF000;  // 65520
template <>
inline constexpr uint32_t kMinOverflow<Float8E4M3, Unscaled> = 0x43E80001;  // above 464
template <>
inline constexpr uint32_t kMinOverflow<Float8E5M2, Unscaled> = 0x47700000;  // 61440
template <>
inline constexpr uint32_t kMinOverflow<Float8E4M3, MxScaled> = 0x7F780000;
template <>
inline constexpr uint32_t kMinOverflow<Float8E5M2, MxScaled> = 0x7F700000;
template <>
inline constexpr uint32_t kMinOverflow<Float4E2M1, MxScaled> = 0x7F600000;

}  // namespace sheaf::kernel

namespace sheaf {

struct FormatFacts {
  // A larger count could overflow `data_bytes`.
  static constexpr size_t kMaxElements = PTRDIFF_MAX / 32;

  constexpr size_t data_bytes(size_t count) const { return (count * bits + 7) / 8; }
  constexpr size_t block_elements() const { return has_scales ? size_t{1} << block_shift : 0; }
  constexpr size_t scale_bytes(size_t count) const {
    return has_scales ? ((count + block_elements() - 1) >> block_shift) * bytes_per_scale : 0;
  }
  constexpr size_t alignment() const { return data_bytes(1); }
  // Under a floored scale, a block clips its totals, and they stay finite.
  constexpr uint32_t min_overflow_with(bool floors_scales) const {
    return has_scales && floors_scales ? kernel::kInfinityBits : min_overflow;
  }

  const char* name;
  uint32_t min_overflow;
  uint8_t bits;
  bool has_scales;
  uint8_t block_shift;  // a block has 2 to this power elements
  uint8_t bytes_per_scale;
  sheaf_scale_type_t scale_type;
};

constexpr size_t kFormatCount = kernel::Formats::kSize;

template <class F>
constexpr FormatFacts describe_format(const char* name) {
  using Scaling = typename F::Scaling;
  constexpr size_t kBlock = F::kHasScales ? Scaling::kBlockElements : 1;
  static_assert(kernel::kBlockElements % kBlock == 0,
                "the kernels and the workers cut a task at multiples of kBlockElements");
  return {name,
          kernel::kMinOverflow<typename F::Element, Scaling>,
          F::kBits,
          F::kHasScales,
          __builtin_ctzl(kBlock),
          Scaling::kScaleBytes,
          Scaling::kType};
}

template <class... Fs, class... Names>
constexpr std::array<FormatFacts, kFormatCount> describe_formats(kernel::List<Fs...>,
                                                                 Names... names) {
  static_assert(std::is_same_v<std::index_sequence<Fs::kId...>, std::index_sequence_for<Fs...>>,
                "Formats is not in the order of sheaf_format_t");
  return {describe_format<Fs>(names)...};
}

inline constexpr auto kFormatFacts =
    describe_formats(kernel::Formats{}, "float32", "bfloat16", "float16", "float8_e4m3",
                     "float8_e5m2", "mxfp8_e4m3", "mxfp8_e5m2", "mxfp4", "mxint8");

}  // namespace sheaf
