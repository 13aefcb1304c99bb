// What the words of a sheaf_total_t mean, and how every back end gets terms into them.
//
// A total is an integer in units of 2^-1074, the least float64. Bit p of it is at "position" p. It
// is held in limbs of 32 bits, each in a word of 64, so that many additions need no carry. Three
// further words say whether a NaN or an infinity was seen.
#pragma once

#include <sheaf/kernel/reductions.h>
#include <sheaf/kernel/vendor.h>

namespace sheaf::total {

// The types of the terms, in the order of sheaf_dtype_t.
using Elements = kernel::List<kernel::Float8E4M3, kernel::Float8E5M2, kernel::Float16,
                              kernel::BFloat16, float, double>;
constexpr size_t kElementCount = 6;

// The significant bits of an element, or with two factors, of a product.
constexpr uint32_t precision_of(size_t element, uint32_t factors) {
  constexpr uint32_t kBits[kElementCount] = {4, 3, 11, 8, 24, 53};
  return kBits[element] == 53 ? 53 : factors * kBits[element];
}

constexpr uint32_t kWords = SHEAF_TOTAL_WORDS;
// A float64 ends below position 2,098, and the rest is room for over 2^60 of them.
constexpr uint32_t kLimbs = 68;
constexpr uint32_t kNaNs = kLimbs;
constexpr uint32_t kPositiveInfinities = kLimbs + 1;
constexpr uint32_t kNegativeInfinities = kLimbs + 2;

constexpr uint32_t kNonFiniteExponent = 2047;
constexpr uint64_t kLimbMask = 0xFFFFFFFF;

// Words wrap, so that not even a total of random bytes is undefined behaviour.
SHEAF_INLINE int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

// Adds value * 2^position, as three calls of `add(word, amount)` with amounts under 2^33.
template <class Add>
SHEAF_INLINE void add_at(uint32_t position, int64_t value, Add add) {
  const uint32_t limb = position / 32;
  const uint64_t low = (value & kLimbMask) << position % 32;
  const int64_t high = (value >> 32) * (int64_t{1} << position % 32);
  add(limb, static_cast<int64_t>(low & kLimbMask));
  add(limb + 1, static_cast<int64_t>((low >> 32) + (high & kLimbMask)));
  add(limb + 2, high >> 32);
}

SHEAF_INLINE uint32_t exponent_of(uint64_t bits) { return bits >> 52 & kNonFiniteExponent; }
// Of the last bit of a float64 with that biased exponent.
SHEAF_INLINE uint32_t position_of(uint32_t exponent) { return exponent - (exponent != 0 ? 1 : 0); }

// Adds any float64, given as its bits.
template <class Add>
SHEAF_INLINE void add_term(uint64_t bits, Add add) {
  const bool is_negative = bits >> 63 != 0;
  if (exponent_of(bits) == kNonFiniteExponent) {
    add(bits << 12 != 0 ? kNaNs : is_negative ? kNegativeInfinities : kPositiveInfinities, 1);
    return;
  }
  const uint32_t position = position_of(exponent_of(bits));
  const auto digits = static_cast<int64_t>((bits << 1 >> 1) - (uint64_t{position} << 52));
  add_at(position, is_negative ? -digits : digits, add);
}

// Word i after one step of carrying, which leaves any limb but the last within 2^32 of zero. Each
// word needs only the one below it, so all can be done at once.
SHEAF_INLINE int64_t carried(uint32_t i, int64_t word, int64_t below) {
  if (i >= kLimbs) return word != 0 ? 1 : 0;
  const int64_t carry = i == 0 ? 0 : wrapping_sum(below, int64_t{1} << 31) >> 32;
  return wrapping_sum(i + 1 == kLimbs ? word : static_cast<int32_t>(word), carry);
}

// ---- Slices ----
//
// Adding a float64 to 1.5 * 2^52 units rounds it to a whole number of those units, which the sum's
// low bits then hold. Subtracting again gives what is left, with no error (Rump, Ogita and Oishi's
// extraction). So a term is cut into a few slices, whose sums are integers.

// Consecutive slices. It takes terms below its top, and leaves nothing of those above its bottom.
struct Window {
  static constexpr uint32_t kSliceBits = 52;
  // The slices of so many terms add up within 63 bits.
  static constexpr uint32_t kMaxTerms = 2048;
  // Beyond this, a slice's offset would overflow.
  static constexpr uint32_t kMaxTop = 2044 + kSliceBits - 1;

  // The position above the first bit of a float64 with that biased exponent.
  static SHEAF_INLINE uint32_t top_of(uint32_t exponent) { return position_of(exponent) + 53; }

  static SHEAF_INLINE Window reaching(uint32_t top, uint32_t slices) {
    const uint32_t bits = slices * kSliceBits - 1;
    const uint32_t allowed = top < kMaxTop ? top : kMaxTop;
    return {allowed > bits ? allowed - bits : 0};
  }

  SHEAF_INLINE uint32_t top(uint32_t slices) const { return bottom + slices * kSliceBits - 1; }
  // Slice 0 is the lowest.
  SHEAF_INLINE uint32_t position(uint32_t slice) const { return bottom + slice * kSliceBits; }
  SHEAF_INLINE uint64_t offset_bits(uint32_t slice) const {
    return uint64_t{position(slice) + 1} << 52 | uint64_t{1} << 51;
  }

  uint32_t bottom;
};

}  // namespace sheaf::total
