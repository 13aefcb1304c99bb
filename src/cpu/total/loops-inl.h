// The SIMD loops of exact totals. A step is one vector of float32, and so two of terms.
#include "cpu/simd/narrow_floats-inl.h"
#include "cpu/total/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::exact {

constexpr size_t kLanes = hn::MaxLanes(Full<double>());
constexpr size_t kStep = 2 * kLanes;
static_assert(kStep <= TermRun::kMinCount);

struct Step {
  Vector<double> first;
  Vector<double> second;
};

HWY_INLINE Step widen(Vector<float> values) {
  const hn::Half<Full<float>> half;
  return {hn::PromoteTo(Full<double>(), hn::LowerHalf(half, values)),
          hn::PromoteTo(Full<double>(), hn::UpperHalf(half, values))};
}

HWY_INLINE Step load(double, const uint8_t* address) {
  return {in_register(get(Full<double>(), address)),
          in_register(get(Full<double>(), address + kVectorBytes))};
}
HWY_INLINE Step load(float, const uint8_t* address) {
  const hn::Half<Full<float>> half;
  return {hn::PromoteTo(Full<double>(), get(half, address)),
          hn::PromoteTo(Full<double>(), get(half, address + kVectorBytes / 2))};
}
HWY_INLINE Step load(BFloat16, const uint8_t* address) {
  return widen(to_float(BFloat16{}, hn::PromoteTo(Full<uint32_t>(), get(HalfOfBits(), address))));
}
HWY_INLINE Step load(Float16, const uint8_t* address) {
  return widen(widen_float16(get(HalfOfBits(), address)));
}
template <class Float8>
HWY_INLINE Step load(Float8 format, const uint8_t* address) {
  const auto codes = hn::PromoteTo(HalfOfBits(), get(hn::Rebind<uint8_t, Full<float>>(), address));
  return widen(from_float16_value(format, widen_float16(to_float16_bits(format, codes))));
}

template <class T>
HWY_INLINE Step load_ahead(const uint8_t* first, size_t i, size_t ahead) {
  const uint8_t* address = first + i * sizeof(T);
  SHEAF_UNROLL
  for (size_t line = 0; line < kStep * sizeof(T); line += kCacheLine)
    hwy::Prefetch(address + ahead + line);
  return load(T{}, address);
}

// The kinds of term.
template <class T>
struct Values {
  static HWY_INLINE Step at(const TermRun& run, size_t i) {
    return load_ahead<T>(run.x, i, run.ahead);
  }
};
template <class T>
struct Products {
  static HWY_INLINE Step at(const TermRun& run, size_t i) {
    const Step x = load_ahead<T>(run.x, i, run.ahead);
    const Step y = load_ahead<T>(run.y, i, run.ahead);
    return {multiply(x.first, y.first), multiply(x.second, y.second)};
  }
};

// The terms from `first` on, and zeros. The load ends with the run, and so may repeat earlier
// terms.
template <class Terms>
HWY_INLINE Step last_step(const TermRun& run, size_t first) {
  const Full<double> d;
  const Step step = Terms::at(run, run.count - kStep);
  const size_t repeated = first + kStep - run.count;
  return {hn::IfThenZeroElse(hn::FirstN(d, std::min(repeated, kLanes)), step.first),
          hn::IfThenZeroElse(hn::FirstN(d, repeated - std::min(repeated, kLanes)), step.second)};
}

// Compares the upper half of each term, without its sign. Every target can do that in one
// instruction, and few can compare 64 bits.
class ExponentRange {
 public:
  HWY_INLINE ExponentRange()
      : min_(hn::Set(Full<uint32_t>(), ~0U)), max_(hn::Zero(Full<uint32_t>())) {}

  HWY_INLINE void include(Vector<double> terms) {
    const auto magnitudes = shift_left<1>(as<uint64_t>(terms));
    max_ = hn::Max(max_, as<uint32_t>(magnitudes));
    // A zero wraps round, and so is never the least.
    min_ = hn::Min(min_, as<uint32_t>(subtract(magnitudes, splat(magnitudes, 1))));
  }

  HWY_INLINE Exponents get() const {
    const Full<uint32_t> d;
    return {hn::GetLane(hn::MinOfLanes(d, hn::DupOdd(min_))) >> 21,
            hn::GetLane(hn::MaxOfLanes(d, hn::DupOdd(max_))) >> 21};
  }

 private:
  Vector<uint32_t> min_;
  Vector<uint32_t> max_;
};

template <uint32_t kSlices>
class Slicer {
 public:
  HWY_INLINE explicit Slicer(total::Window window) : window_(window) {
    SHEAF_UNROLL
    for (uint32_t j = 0; j != kSlices; ++j) {
      offsets_[j] = as<double>(hn::Set(Full<uint64_t>(), window.offset_bits(j)));
      sums_[j] = hn::Zero(Full<uint64_t>());
    }
  }

  HWY_INLINE void take(const Step& step) {
    take(step.first);
    take(step.second);
  }

  // `vectors` is how many were taken, each of which has left its offsets in the sums.
  HWY_INLINE Exponents finish(size_t vectors, TotalKernels::Sums& sums) const {
    SHEAF_UNROLL
    for (uint32_t j = 0; j != kSlices; ++j) {
      HWY_ALIGN uint64_t lanes[kLanes];
      hn::Store(sums_[j], Full<uint64_t>(), lanes);
      SHEAF_UNROLL
      for (size_t parity = 0; parity < 2; ++parity) {
        uint64_t sum = 0 - vectors * (kLanes / 2) * window_.offset_bits(j);
        SHEAF_UNROLL
        for (size_t lane = parity; lane < kLanes; lane += 2) sum += lanes[lane];
        sums[j][parity] = static_cast<int64_t>(sum);
      }
    }
    return range_.get();
  }

 private:
  HWY_INLINE void take(Vector<double> rest) {
    range_.include(rest);
    SHEAF_UNROLL
    for (uint32_t i = 0; i != kSlices; ++i) {
      const uint32_t j = kSlices - 1 - i;
      const auto shifted = add(rest, offsets_[j]);
      sums_[j] = add(sums_[j], as<uint64_t>(shifted));
      rest = subtract(rest, subtract(shifted, offsets_[j]));
    }
  }

  static constexpr size_t kRoom = std::max(kSlices, 1U);

  total::Window window_;
  ExponentRange range_;
  Vector<double> offsets_[kRoom];
  Vector<uint64_t> sums_[kRoom];
};

template <class Terms, uint32_t kSlices>
Exponents slice(const TermRun& given, total::Window window, TotalKernels::Sums& sums) {
  const TermRun run = given;
  Slicer<kSlices> slicer(window);
  size_t i = 0;
  for (; i + kStep < run.count; i += kStep) slicer.take(Terms::at(run, i));
  slicer.take(last_step<Terms>(run, i));
  return slicer.finish(i / kLanes + 2, sums);
}

// Takes a batch of terms apart with vectors, and only then adds them one by one. Each addition's
// address is then known long before it is needed.
class Binner {
 public:
  static constexpr size_t kBatch = 64;

  HWY_INLINE Binner() {}  // NOLINT(modernize-use-equals-default): it needs the target's attributes

  HWY_INLINE void take(const Step& step, size_t at) {
    take(step.first, at);
    take(step.second, at + kLanes);
  }

  HWY_INLINE void add_to(Bins (&bins)[2], size_t count) const {
    const hn::Full128<uint64_t> d;
    SHEAF_UNROLL
    for (size_t i = 0; i < count; i += 2) {
      SHEAF_UNROLL
      for (size_t parity = 0; parity < 2; ++parity) {
        uint64_t* bin = &bins[parity].halves[0][0] + words_[i + parity];
        hn::Store(hn::Add(hn::Load(d, bin), hn::Load(d, halves_[parity] + i)), d, bin);
      }
    }
  }

  HWY_INLINE Exponents exponents() const { return range_.get(); }

 private:
  HWY_INLINE void take(Vector<double> terms, size_t at) {
    range_.include(terms);
    const Full<uint64_t> d;
    const auto bits = as<uint64_t>(terms);
    const auto top = shift_right<52>(bits);
    const auto exponent = as<uint32_t>(bit_and(top, splat(top, total::kNonFiniteExponent)));
    const auto place = subtract(top, as<uint64_t>(hn::Min(exponent, splat(exponent, 1))));
    const auto digits = subtract(bits, shift_left<52>(place));
    const auto shift = bit_and(place, splat(place, 31));
    const auto low = bit_and(hn::Shl(digits, shift), splat(bits, Bins::kLowMask));
    const auto high = hn::Shr(digits, subtract(splat(shift, Bins::kLowBits), shift));
    hn::Store(shift_right<4>(subtract(place, shift)), d, words_ + at);
    hn::Store(hn::InterleaveLower(d, low, high), d, halves_[0] + at);
    hn::Store(hn::InterleaveUpper(d, low, high), d, halves_[1] + at);
  }

  ExponentRange range_;
  HWY_ALIGN uint64_t words_[kBatch];      // where each term's bin starts
  HWY_ALIGN uint64_t halves_[2][kBatch];  // of the even terms, and of the odd
};

template <class Terms>
Exponents bin(const TermRun& given, Bins (&bins)[2]) {
  const TermRun run = given;
  Binner binner;
  size_t i = 0;
  for (; i + Binner::kBatch < run.count; i += Binner::kBatch) {
    for (size_t at = 0; at < Binner::kBatch; at += kStep) binner.take(Terms::at(run, i + at), at);
    binner.add_to(bins, Binner::kBatch);
  }
  size_t at = 0;
  for (; i + at + kStep < run.count; at += kStep) binner.take(Terms::at(run, i + at), at);
  binner.take(last_step<Terms>(run, i + at), at);
  binner.add_to(bins, at + kStep);
  return binner.exponents();
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::exact
HWY_AFTER_NAMESPACE();
