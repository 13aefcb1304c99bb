// The fused sum's kernels, for processors with no SIMD that we use.
#include <cstring>

#include "core/scalar_formats.h"
#include "cpu/sum/kernels.h"

namespace sheaf::cpu {
namespace {

using namespace kernel;
using namespace kernel::scalar;

template <class F>
constexpr uint32_t kCodeMask = UINT32_MAX >> (32 - F::kBits);

template <class F>
uint32_t read_code(const uint8_t* data, size_t i) {
  uint32_t bits = 0;
  std::memcpy(&bits, data + i * F::kBits / 8, (F::kBits + 7) / 8);
  return bits >> (i * F::kBits % 8) & kCodeMask<F>;
}

// Codes are written in order, so an odd nibble joins the one before it.
template <class F>
void write_code(uint32_t code, uint8_t* data, size_t i) {
  const size_t shift = i * F::kBits % 8;
  uint8_t* at = data + i * F::kBits / 8;
  const uint32_t bits = (code & kCodeMask<F>) << shift | (shift != 0 ? *at : 0);
  std::memcpy(at, &bits, (F::kBits + 7) / 8);
}

float scaled(Unscaled, float x, const uint8_t*, size_t) { return x; }
float scaled(MxScaled, float x, const uint8_t* scales, size_t i) {
  return multiply(x, as_float(scale_bits(scales[i / kBlockElements])));
}

template <class F, bool kIsTree, bool kIsWeighted>
void add_terms(const Terms& terms, Tile tile) {
  for (size_t i = 0; i < tile.length; ++i) {
    const auto term = [&, at = terms.first + i](size_t j) {
      const float code = to_float(typename F::Element{}, read_code<F>(terms.data(j), at));
      const float value = scaled(typename F::Scaling{}, code, terms.scales(j), at);
      return kIsWeighted ? multiply(value, terms.weights[j]) : value;
    };
    float total = terms.continues ? tile.totals[i] : -0.0F;
    float sums[Terms::kMaxInTree] = {};
    for (size_t j = 0; j < terms.n; ++j) kIsTree ? sums[j] = term(j) : total += term(j);
    for (size_t size = 1; kIsTree && size < terms.n; size *= 2) {
      for (size_t j = 0; j + size < terms.n; j += 2 * size) sums[j] += sums[j + size];
    }
    tile.totals[i] = kIsTree ? total + sums[0] : total;
  }
}

uint32_t largest_magnitude(Tile tile) {
  uint32_t largest = 0;
  for (size_t i = 0; i < tile.length; ++i)
    largest = maximum(largest, magnitude_bits(tile.totals[i]));
  return largest;
}

// Stores the block's scale, and returns what its totals are to be multiplied by.
template <class Element>
float store_scale(Unscaled, Element, Tile, const Target&, size_t) {
  return 1;
}
template <class Element>
float store_scale(MxScaled, Element element, Tile block, const Target& target, size_t index) {
  const uint32_t scale = choose_scale(element, largest_magnitude(block), target.floors_scales);
  target.scales[index] = static_cast<uint8_t>(scale);
  return reciprocal_of_scale(scale);
}

template <class F>
uint32_t encode(Tile tile, const Target& target) {
  const typename F::Element element{};
  for (size_t first = 0; first < tile.length; first += kBlockElements) {
    const float factor =
        store_scale(typename F::Scaling{}, element, {tile.totals + first, kBlockElements}, target,
                    first / kBlockElements);
    for (size_t i = first; i < first + kBlockElements; ++i)
      write_code<F>(from_float(element, multiply(tile.totals[i], factor)), target.data, i);
  }
  return F::kHasScales ? largest_magnitude(tile) : 0;
}

void divide_tile(Tile tile, uint32_t divisor) {
  for (size_t i = 0; i < tile.length; ++i) tile.totals[i] /= static_cast<float>(divisor);
}

template <class... Fs>
constexpr SumKernels make_kernels(List<Fs...>) {
  return {{{{{add_terms<Fs, false, false>, add_terms<Fs, false, true>},
             {add_terms<Fs, true, false>, add_terms<Fs, true, true>}},
            encode<Fs>,
            nullptr}...},
          divide_tile,
          largest_magnitude,
          [] {},
          nullptr};
}

}  // namespace

const SumKernels& scalar_sum_kernels() {
  static constexpr SumKernels kKernels = make_kernels(Formats{});
  return kKernels;
}

}  // namespace sheaf::cpu
