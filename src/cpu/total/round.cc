#include "cpu/total/round.h"

#include <algorithm>
#include <limits>

#include "core/total.h"

namespace sheaf::cpu {
namespace {

// A total's limbs as a sign and plain digits of 32 bits.
class Magnitude {
 public:
  explicit Magnitude(const sheaf_total_t& total) {
    while (end_ != 0 && total.words[end_ - 1] == 0) --end_;
    while (begin_ != end_ && total.words[begin_] == 0) ++begin_;
    __int128_t carry = 0;
    for (int i = begin_; i < end_ + 2; ++i, carry >>= 32) {
      if (i < end_) carry += total.words[i];
      digits_[i] = static_cast<uint32_t>(carry);
    }
    end_ += 2;
    is_negative_ = carry < 0;
    for (int i = begin_, borrow = 0; i < end_ && is_negative_; ++i) {
      digits_[i] = 0 - digits_[i] - borrow;
      borrow |= digits_[i] != 0 ? 1 : 0;
    }
    while (end_ != begin_ && digits_[end_ - 1] == 0) --end_;
  }

  bool is_zero() const { return end_ == begin_; }
  bool is_negative() const { return is_negative_; }
  // The position above its first bit.
  int top() const { return 32 * end_ - __builtin_clz(digits_[end_ - 1]); }

  // Divides by 2^position, to nearest even. The result must fit 62 bits.
  uint64_t rounded_at(int position) const {
    const int first = position / 32 - 1;
    __uint128_t bits = 0;
    for (int i = first + 3; i >= first; --i) bits = bits << 32 | digit(i);
    for (int i = begin_; i < first; ++i) bits |= digit(i) != 0 ? 1 : 0;
    const int dropped = position - 32 * first;
    const __uint128_t below_half = (__uint128_t{1} << (dropped - 1)) - 1;
    return static_cast<uint64_t>((bits + below_half + (bits >> dropped & 1)) >> dropped);
  }

 private:
  uint32_t digit(int i) const { return i >= begin_ && i < end_ ? digits_[i] : 0; }

  int begin_ = 0;
  int end_ = total::kLimbs;
  bool is_negative_;
  uint32_t digits_[total::kLimbs + 2];
};

template <class Float>
uint64_t round_to(const sheaf_total_t& total) {
  using Limits = std::numeric_limits<Float>;
  constexpr int kFractionBits = Limits::digits - 1;
  constexpr int kMinPosition = 1074 + Limits::min_exponent - Limits::digits;
  constexpr int kNonFiniteExponent = 2 * Limits::max_exponent - 1;
  constexpr uint64_t kInfinity = uint64_t{kNonFiniteExponent} << kFractionBits;
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(Float) - 1);

  const bool has_positive = total.words[total::kPositiveInfinities] != 0;
  const bool has_negative = total.words[total::kNegativeInfinities] != 0;
  if (total.words[total::kNaNs] != 0 || (has_positive && has_negative))
    return kInfinity | uint64_t{1} << (kFractionBits - 1);
  if (has_positive || has_negative) return kInfinity | (has_negative ? kSign : 0);

  const Magnitude magnitude(total);
  if (magnitude.is_zero()) return 0;
  const int last = std::max(magnitude.top() - Limits::digits, kMinPosition);
  // The leading bit of the digits adds one to the exponent, as does a rounding that carries.
  const uint64_t exponent = std::min(last - kMinPosition, kNonFiniteExponent);
  const uint64_t bits = (exponent << kFractionBits) + magnitude.rounded_at(last);
  return std::min(bits, kInfinity) | (magnitude.is_negative() ? kSign : 0);
}

}  // namespace

uint32_t round_to_float32(const sheaf_total_t& total) {
  return static_cast<uint32_t>(round_to<float>(total));
}

uint64_t round_to_float64(const sheaf_total_t& total) { return round_to<double>(total); }

}  // namespace sheaf::cpu
