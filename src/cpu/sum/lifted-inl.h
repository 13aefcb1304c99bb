// The fused sum of tiny values. It needs fused multiply-adds.
//
// An x86 processor can take a hundred times as long over a product that meets a subnormal. So a
// lifted tile holds every value times 2^64, where none is subnormal. Additions give the same bits
// there by themselves, since a sum that would be subnormal is exact. Products and quotients are
// rounded to the grid that subnormals have. What is too large to be lifted becomes an infinity or a
// NaN, and the tile is then summed again in the usual way.
#include <algorithm>
#include <cmath>

#include "cpu/sum/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::sum {

struct Lifted {};
template <class Weighting>
struct LiftedTerms : Weighting {
  HWY_INLINE LiftedTerms(const float* weight) : Weighting(weight) {}
};
template <class Weighting>
constexpr size_t kUnrolledSources<LiftedTerms<Weighting>> = 1;

constexpr uint32_t kLiftBits = SumKernels::kLift << 23;
constexpr float kLiftFactor = 0x1p64F;
// Lifted, the least normal float and the grid below it. The first has the second as its last place.
constexpr float kMinNormal = 0x1p-126F * kLiftFactor;
constexpr float kGrid = 0x1p-149F * kLiftFactor;

HWY_INLINE Floats with_sign(Floats magnitude, Floats sign) {
  return hn::OrAnd(magnitude, sign, broadcast(-0.0F));
}

// ---- Arithmetic on magnitudes ----

// Adding to the exponent gives a subnormal a leading one that it lacks, which the second choice
// takes away. The addition saturates at a NaN.
HWY_INLINE Floats lift(Floats magnitude) {
  const auto lift = as<int16_t>(hn::Set(Full<uint32_t>(), kLiftBits));
  const Floats raised = as<float>(hn::SaturatedAdd(as<int16_t>(magnitude), lift));
  return hn::Min(raised, hn::MulSub(raised, broadcast(2), broadcast(kMinNormal)));
}

// The sum doubles a normal value, and puts a subnormal's bits under the exponent of kMinNormal.
HWY_INLINE Floats lower(Floats magnitude) {
  const Floats least = broadcast(kMinNormal);
  return as_float(subtract(as_bits(add(magnitude, hn::Max(magnitude, least))), as_bits(least)));
}

HWY_INLINE Floats lifted_product(Floats a, Floats b) {
  const Floats least = broadcast(kMinNormal);
  const Floats product = multiply(a, b);
  return hn::IfThenElse(hn::Lt(product, least), subtract(hn::MulAdd(a, b, least), least), product);
}

// The quotient is rounded twice on its way to the grid. The exact remainder shows if that misled.
HWY_INLINE Floats lifted_quotient(Floats a, Floats divisor) {
  const Floats least = broadcast(kMinNormal);
  const Floats quotient = divide(a, divisor);
  const Floats near = subtract(add(quotient, least), least);
  const Floats remainder = hn::NegMulAdd(near, divisor, a);
  const auto is_off = hn::Gt(hn::Abs(remainder), multiply(divisor, broadcast(kGrid / 2)));
  const Floats step = hn::IfThenElseZero(is_off, with_sign(broadcast(kGrid), remainder));
  return hn::IfThenElse(hn::Le(quotient, least), add(near, step), quotient);
}

// ---- Terms ----

// The formats with float32's range.
struct HasSubnormals {};
struct LacksSubnormals {};
template <class Element>
using RangeOf =
    std::conditional_t<std::is_same_v<Element, float> || std::is_same_v<Element, BFloat16>,
                       HasSubnormals, LacksSubnormals>;

HWY_INLINE Floats lifted_magnitude(MxScaled, LacksSubnormals, Floats x) { return hn::Abs(x); }
HWY_INLINE Floats lifted_magnitude(Unscaled, HasSubnormals, Floats x) { return lift(hn::Abs(x)); }
HWY_INLINE Floats lifted_magnitude(Unscaled, LacksSubnormals, Floats x) {
  return multiply(hn::Abs(x), broadcast(kLiftFactor));
}

template <class Scaling, class Range>
HWY_INLINE Floats lifted_term(Scaling scaling, Range range, const Unweighted&, Floats x) {
  return with_sign(lifted_magnitude(scaling, range, x), x);
}
HWY_INLINE Floats lifted_term(MxScaled, LacksSubnormals, const Unweighted&, Floats x) { return x; }
template <class Scaling, class Range>
HWY_INLINE Floats lifted_term(Scaling scaling, Range range, const Weighted& weighting, Floats x) {
  return with_sign(lifted_product(lifted_magnitude(scaling, range, x), hn::Abs(weighting.weight)),
                   bit_xor(x, weighting.weight));
}

HWY_INLINE uint8_t lifted_scale(Unscaled, const uint8_t*, size_t) { return 0; }
HWY_INLINE uint8_t lifted_scale(MxScaled, const uint8_t* scales, size_t block) {
  return static_cast<uint8_t>(std::min(scales[block] + SumKernels::kLift, kNanScale));
}

template <class F, class Weighting>
HWY_INLINE void decode_terms(F format, const LiftedTerms<Weighting>& weighting, const uint8_t* data,
                             const uint8_t* scales, size_t block, Floats* terms) {
  const typename F::Scaling scaling{};
  const uint8_t scale = lifted_scale(scaling, scales, block);
  decode_block(format, Unweighted(nullptr), data, &scale, 0, terms);
  SHEAF_UNROLL
  for (size_t i = 0; i < kBlockVectors; ++i) {
    terms[i] = lifted_term(scaling, RangeOf<typename F::Element>{},
                           static_cast<const Weighting&>(weighting), terms[i]);
  }
}

// Of one vector from each source. Above the limit, too few values are subnormal to matter. A
// block's scale is subnormal sooner than its values are.
template <class F>
bool has_tiny_terms(const Terms& terms, uint32_t divisor) {
  constexpr bool kHasScales = F::kHasScales;
  constexpr float kTiny = (kHasScales ? 0x1p-114F : 0x1p-118F) * kLiftFactor;
  constexpr uint8_t kUsualScale = 64;
  constexpr float kUsualWeight = 0x1p-24F;
  const size_t block = terms.first / kBlockElements;
  auto least = hn::Set(Full<uint32_t>(), UINT32_MAX);
  for (size_t j = 0; j < terms.n; ++j) {
    const float weight = terms.weights != nullptr ? std::min(std::fabs(terms.weights[j]), 1.0F) : 1;
    if (kHasScales && terms.scales(j)[block] >= kUsualScale && weight >= kUsualWeight) continue;
    Floats values[kBlockVectors];
    decode_terms(F{}, LiftedTerms<Unweighted>(nullptr), terms.data(j) + terms.first * F::kBits / 8,
                 terms.scales(j), block, values);
    const auto bits = magnitude_bits(multiply(values[0], broadcast(weight)));
    least = minimum(least, subtract(bits, splat(bits, 1)));  // a zero wraps round
  }
  const auto limit = as_bits(broadcast(kTiny * static_cast<float>(divisor)));
  return !hn::AllTrue(Full<uint32_t>(), hn::Eq(minimum(least, limit), limit));
}

// ---- Dividing and encoding ----

void divide_lifted_tile(Tile tile, uint32_t divisor) {
  const Floats by = broadcast(static_cast<float>(divisor));
  const Floats reciprocal = divide(broadcast(1), by);
  const bool is_exact = (divisor & (divisor - 1)) == 0;
  for (size_t at = 0; at < tile.length; at += kLanes) {
    const Floats x = load_totals(tile, at);
    const Floats quotient =
        is_exact ? lifted_product(hn::Abs(x), reciprocal) : lifted_quotient(hn::Abs(x), by);
    hn::Store(with_sign(quotient, x), Full<float>(), tile.totals + at);
  }
}

HWY_INLINE Floats lowered(HasSubnormals, Floats x) { return with_sign(lower(hn::Abs(x)), x); }
// These formats round anything under 2^-40 to zero.
HWY_INLINE Floats lowered(LacksSubnormals, Floats x) {
  const Floats held = hn::Max(hn::Abs(x), broadcast(0x1p-40F * kLiftFactor));
  return with_sign(multiply(held, broadcast(1 / kLiftFactor)), x);
}
template <class Element>
HWY_INLINE Floats true_total(Lifted, Element, Floats x) {
  return lowered(RangeOf<Element>{}, x);
}

template <class Element>
HWY_INLINE Vector<uint32_t> scales_for(Lifted, Element element, Vector<uint32_t> maxima,
                                       bool floors) {
  const Floats wanted = lifted_product(as_float(maxima), reciprocal_of_ceiling(element, maxima));
  return choose_scale(element, as_bits(lower(as_float(maxima))), as_bits(lower(wanted)), floors);
}

HWY_INLINE Floats factors_for(Lifted, Vector<uint32_t> scales) {
  return reciprocal_of_scale(add(scales, splat(scales, SumKernels::kLift)));
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::sum
HWY_AFTER_NAMESPACE();
