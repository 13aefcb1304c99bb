// The SIMD loop: one pass, in which each step reads every source before it stores.
#include <cstring>

#include "cpu/reduce/kernels.h"
#include "cpu/simd/conversions-inl.h"
#include "cpu/simd/scratch.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

// A conversion of many parts fills the processor's window with arithmetic, so that its own loads
// cannot run ahead.
template <class R>
constexpr size_t kPrefetchDistance = ConversionOf<R>::kParts < 4 ? 320 : 1280;
// A task this short is over before the work of aligning it would pay.
constexpr size_t kMaxUnalignedBytes = 512;

// Within the caches, long steps spread the cost of the loop over sources. Beyond them, a
// step of one line keeps the most streams in flight. Its non-temporal stores would cost up to 2x
// within the caches.
template <class Conversion>
constexpr size_t units_per_step(Cached) {
  constexpr size_t kRegisters = 8;
  return kRegisters * kVectorBytes /
         (Conversion::kParts * sizeof(typename Conversion::Accumulator));
}
template <class Conversion>
constexpr size_t units_per_step(NonTemporal) {
  return (kCacheLine + Conversion::kBytes - 1) / Conversion::kBytes;
}

template <class R, size_t kBytes>
HWY_INLINE void look_ahead(Cached, const uint8_t*) {}
template <class R, size_t kBytes>
HWY_INLINE void look_ahead(NonTemporal, const uint8_t* address) {
  SHEAF_UNROLL
  for (size_t line = 0; line < kBytes; line += kCacheLine) {
    hwy::Prefetch(address + kPrefetchDistance<R> + line);
  }
}

// The traffic of a step whose caller has made its addresses opaque already.
struct InPairs : Cached {};
HWY_INLINE const uint8_t* base_for(InPairs, const uint8_t* address) { return address; }
template <class Traffic>
HWY_INLINE const uint8_t* base_for(Traffic, const uint8_t* address) {
  return opaque(address);
}

// How a reduction divides for an average.
struct Divides {};
struct MultipliesByReciprocal {};
template <class R>
Divides division_of(R);  // used only inside decltype
#if HWY_NATIVE_FMA
MultipliesByReciprocal division_of(Reduction<Float8E4M3, Sum>);
MultipliesByReciprocal division_of(Reduction<Float8E5M2, Sum>);
#endif

// What happens to results before they are stored. A loop makes one before it starts.
template <class R, class Division = decltype(division_of(R{}))>
struct Finisher {
  HWY_INLINE explicit Finisher(const Finish& given) : finish(given) {}
  template <class Results>
  HWY_INLINE void apply(Results& results) const {
    post_op(typename R::Op{}, typename R::Kind{}, results, finish);
  }

  const Finish& finish;
};

// An fp8 average is bound by arithmetic, and a division is slow. So this multiplies by the
// reciprocal as the sum of two floats, which is good to 2^-45. A quotient by up to 2^16 is at least
// 2^-41 from a rounding tie, and no sum of fp8 is near the ends of the range, so the bits are a
// division's.
template <class R>
struct Finisher<R, MultipliesByReciprocal> {
  static_assert(SHEAF_MAX_SOURCES <= 1 << 16);

  HWY_INLINE explicit Finisher(const Finish& given) : finish(given) {
    if (finish.divisor == 1) return;
    const double reciprocal = 1.0 / finish.divisor;
    // Both parts are positive, which keeps an infinity and the sign of a zero.
    high = static_cast<float>(reciprocal * (1 - 0x1p-23));
    low = static_cast<float>(reciprocal - high);
  }
  template <class Results>
  HWY_INLINE void apply(Results& results) const {
    if (finish.divisor != 1) {
      SHEAF_UNROLL
      for (auto& x : results) x = hn::MulAdd(x, splat(x, high), multiply(x, splat(x, low)));
    }
    apply_alpha(results, finish);
  }

  const Finish& finish;
  float high = 1;
  float low = 0;
};

// The accumulators for kUnits units.
template <class R, size_t kUnits>
struct Step {
  using Conversion = ConversionOf<R>;
  static constexpr size_t kParts = Conversion::kParts;
  static constexpr size_t kBytes = kUnits * Conversion::kBytes;
  using Results = typename Conversion::Accumulator[kUnits * kParts];

  template <class Traffic>
  static HWY_INLINE void start(Traffic traffic, const uint8_t* address, Results& results) {
    const uint8_t* in = base_for(traffic, address);
    look_ahead<R, kBytes>(traffic, in);
    SHEAF_UNROLL
    for (size_t u = 0; u < kUnits; ++u)
      Conversion::load(in + u * Conversion::kBytes, results + u * kParts);
    SHEAF_UNROLL
    for (auto& result : results) result = pre_op(typename R::Op{}, result);
  }

  template <class Traffic>
  static HWY_INLINE void add(Traffic traffic, const uint8_t* address, Results& results) {
    const typename R::Op op{};
    const uint8_t* in = base_for(traffic, address);
    look_ahead<R, kBytes>(traffic, in);
    SHEAF_UNROLL
    for (size_t u = 0; u < kUnits; ++u) {
      typename Conversion::Accumulator parts[kParts] = {};
      Conversion::load(in + u * Conversion::kBytes, parts);
      SHEAF_UNROLL
      for (size_t i = 0; i < kParts; ++i) {
        results[u * kParts + i] = combine(op, results[u * kParts + i], pre_op(op, parts[i]));
      }
    }
  }

  template <class Traffic>
  static HWY_INLINE void finish(Traffic traffic, const Finisher<R>& finisher, Results& results,
                                uint8_t* out) {
    finisher.apply(results);
    SHEAF_UNROLL
    for (size_t u = 0; u < kUnits; ++u)
      Conversion::store(traffic, results + u * kParts, out + u * Conversion::kBytes);
  }

  static HWY_INLINE void copy(const Results& from, Results& to) {
    SHEAF_UNROLL
    for (size_t i = 0; i < kUnits * kParts; ++i) to[i] = from[i];
  }
};

// Folds kUnits units at `offset` in the sources, and stores them at `out`.
template <class R, size_t kUnits, class Traffic, class Sources>
HWY_INLINE void fold_step(Traffic traffic, const Fold& fold, const Finisher<R>& finisher,
                          const Sources& sources, size_t offset, uint8_t* out) {
  using S = Step<R, kUnits>;
  // With braces, since on Arm the implicit constructor of a Complex cannot inline a vector's.
  typename S::Results results = {};
  S::start(traffic, source(sources, 0) + offset, results);
  for (size_t j = 1; j < fold.n_sources; ++j) S::add(traffic, source(sources, j) + offset, results);
  S::finish(traffic, finisher, results, out);
}

// `bytes` is one unit or more, and a whole number of them.
template <class R, class Sources>
HWY_NOINLINE void fold_units(const Fold& fold, const Sources& sources, size_t offset, size_t bytes,
                             uint8_t* out) {
  constexpr size_t kUnit = ConversionOf<R>::kBytes;
  const size_t end = offset + bytes;
  const Finisher<R> finisher(fold.finish);
  do {
    fold_step<R, 1>(Cached{}, fold, finisher, sources, offset, out);
    offset += kUnit;
    out += kUnit;
  } while (offset != end);
}

// Takes as many whole steps as fit before `end`, and returns where it stopped.
template <class R, class Traffic, class Sources>
HWY_NOINLINE size_t fold_steps(Traffic traffic, const Fold& task, const Sources& layout,
                               size_t offset, size_t end) {
  constexpr size_t kUnits = units_per_step<ConversionOf<R>>(Traffic{});
  constexpr size_t kStep = kUnits * ConversionOf<R>::kBytes;
  // Copies, so that the compiler knows that no store changes them.
  const Fold fold = task;
  const Sources sources = layout;
  const Finisher<R> finisher(fold.finish);
  for (size_t steps = (end - offset) / kStep; steps != 0; --steps, offset += kStep) {
    fold_step<R, kUnits>(traffic, fold, finisher, sources, offset, opaque(fold.dst + offset));
  }
  return offset;
}

// Like fold_steps, for two sources beyond the caches. It works through four pages at once, since a
// processor's prefetcher stays within a page, and two of them alone leave memory idle.
template <class R>
HWY_NOINLINE size_t fold_pages(const Fold& task, const uint8_t* left, const uint8_t* right,
                               size_t offset, size_t end) {
  constexpr size_t kUnits = units_per_step<ConversionOf<R>>(NonTemporal{});
  constexpr size_t kPage = 4096;
  constexpr size_t kGroup = 4 * kPage;
  const Fold fold{task.dst, end, 2, 0, task.finish};
  const Finisher<R> finisher(fold.finish);
  for (; end - offset >= kGroup; offset += kGroup) {
    for (size_t first = offset; first != offset + kPage;
         first += kUnits * ConversionOf<R>::kBytes) {
#pragma GCC unroll 1
      for (size_t at = first; at != first + kGroup; at += kPage)
        fold_step<R, kUnits>(NonTemporal{}, fold, finisher, Strided{left, right, 0}, at,
                             fold.dst + at);
    }
  }
  return offset;
}

// Like fold_steps, for two sources and nothing to finish, which is the commonest task. With no loop
// over the sources to pay for, each unit is stored as soon as it is folded.
template <class R>
HWY_NOINLINE size_t fold_pairs(uint8_t* dst, const uint8_t* left, const uint8_t* right,
                               size_t offset, size_t end) {
  constexpr size_t kUnit = ConversionOf<R>::kBytes;
  constexpr size_t kStep = units_per_step<ConversionOf<R>>(Cached{}) * kUnit;
  const Fold fold{dst, end, 2, 0, {}};
  const Finisher<R> finisher(fold.finish);
  for (size_t steps = (end - offset) / kStep; steps != 0; --steps, offset += kStep) {
    const Strided pair{opaque(left + offset), opaque(right + offset), 0};
    uint8_t* out = opaque(dst + offset);
    SHEAF_UNROLL
    for (size_t at = 0; at < kStep; at += kUnit)
      fold_step<R, 1>(InPairs{}, fold, finisher, pair, at, out + at);
  }
  return offset;
}

// Takes whole lines, a few sources at a time, with a tile of accumulators in the first-level cache.
template <class R, class Sources>
HWY_NOINLINE size_t fold_tiles(const Fold& task, const Sources& layout, size_t offset, size_t end) {
  using S = Step<R, units_per_step<ConversionOf<R>>(NonTemporal{})>;
  constexpr size_t kGroup = 8;
  constexpr size_t kTileBytes = 16 << 10;
  static_assert(kTileBytes <= Scratch::kBytes);
  constexpr size_t kLines = kTileBytes / sizeof(typename S::Results);
  const Fold fold = task;
  const Sources sources = layout;
  const Finisher<R> finisher(fold.finish);
  const Scratch scratch;
  auto* const tile = static_cast<typename S::Results*>(scratch.get());
  if (tile == nullptr) return offset;
  for (size_t lines = 0; (lines = HWY_MIN(kLines, (end - offset) / S::kBytes)) != 0;
       offset += lines * S::kBytes) {
    for (size_t first = 0; first < fold.n_sources; first += kGroup) {
      const size_t last = HWY_MIN(first + kGroup, fold.n_sources);
      for (size_t line = 0, at = offset; line < lines; ++line, at += S::kBytes) {
        typename S::Results results = {};
        first == 0 ? S::start(NonTemporal{}, source(sources, 0) + at, results)
                   : S::copy(tile[line], results);
        for (size_t j = HWY_MAX(first, 1); j < last; ++j)
          S::add(NonTemporal{}, source(sources, j) + at, results);
        last < fold.n_sources ? S::copy(results, tile[line])
                              : S::finish(Cached{}, finisher, results, fold.dst + at);
      }
    }
  }
  return offset;
}

template <class R>
HWY_INLINE bool is_copy(R, const Fold&) {
  return false;
}
HWY_INLINE bool is_copy(Reduction<uint8_t, BitOr>, const Fold& fold) { return fold.n_sources == 1; }

// Folds any length of one unit or more, at any alignment.
template <class R, class Sources>
HWY_NOINLINE void fold_any(const Fold& fold, const Sources& sources, size_t start,
                           cpu::Traffic traffic) {
  constexpr size_t kUnit = ConversionOf<R>::kBytes;
  const size_t bytes = fold.bytes;
  // The C library may use a string instruction, which writes whole lines without first reading
  // them.
  if (is_copy(R{}, fold) && traffic == cpu::Traffic::kCached) {
    std::memmove(fold.dst + start, source(sources, 0) + start, bytes - start);
    return;
  }

  // Start where the destination is aligned, unless that is inside a complex element. A unit may be
  // wider than a vector, and whole units must lead to the start of a line.
  const size_t to_aligned =
      (0 - reinterpret_cast<uintptr_t>(fold.dst + start)) % HWY_MIN(kUnit, kCacheLine);
  const bool aligns =
      to_aligned % sizeof(typename R::Element) == 0 && bytes - start > kMaxUnalignedBytes;
  size_t offset = start + (aligns ? to_aligned : 0);

  // The first and last units overlap their neighbours. They are folded before anything is stored,
  // and stored last, so that a task in place never reads a result.
  const bool has_head = offset != start;
  const bool has_tail = (bytes - offset) % kUnit != 0;
  uint8_t head[kUnit];
  uint8_t tail[kUnit];
  if (has_head) fold_units<R>(fold, sources, start, kUnit, head);
  if (has_tail) fold_units<R>(fold, sources, bytes - kUnit, kUnit, tail);

  const bool streams =
      traffic == cpu::Traffic::kNonTemporal || traffic == cpu::Traffic::kInterleaved;
  if (streams && aligns && bytes - start > 2 * kPrefetchDistance<R>) {
    // Each step should fill whole lines.
    for (; kUnit < kCacheLine && reinterpret_cast<uintptr_t>(fold.dst + offset) % kCacheLine != 0;
         offset += kUnit) {
      fold_units<R>(fold, sources, offset, kUnit, fold.dst + offset);
    }
    const size_t end = bytes - kPrefetchDistance<R>;
    if (traffic == cpu::Traffic::kInterleaved)
      offset = fold_pages<R>(fold, source(sources, 0), source(sources, 1), offset, end);
    offset = fold_steps<R>(NonTemporal{}, fold, sources, offset, end);
    fence_nontemporal();
  } else if (traffic == cpu::Traffic::kTiled && bytes - offset > kPrefetchDistance<R>) {
    offset = fold_tiles<R>(fold, sources, offset, bytes - kPrefetchDistance<R>);
  }
  const Finish& finish = fold.finish;
  const bool is_pair =
      fold.n_sources == 2 && finish.divisor == 1 && !finish.scales && finish.multiplier == 0;
  offset = is_pair ? fold_pairs<R>(fold.dst, source(sources, 0), source(sources, 1), offset, bytes)
                   : fold_steps<R>(Cached{}, fold, sources, offset, bytes);
  const size_t rest = (bytes - offset) / kUnit * kUnit;
  if (rest != 0) fold_units<R>(fold, sources, offset, rest, fold.dst + offset);

  if (has_head) std::memcpy(fold.dst + start, head, kUnit);
  if (has_tail) std::memcpy(fold.dst + bytes - kUnit, tail, kUnit);
}

// Out of line, so that the entry below makes only tail calls and needs no stack frame.
template <class Sources>
HWY_NOINLINE void fold_scalars(const Fold& fold, const Sources& sources, size_t start,
                               cpu::Traffic traffic) {
  scalar_kernels(Sources{})[fold.reduction](fold, sources, start, traffic);
}

// The kernel's entry. A short task of whole units skips fold_any's work of aligning.
template <class R, class Sources>
void fold_vectors(const Fold& fold, const Sources& sources, size_t start, cpu::Traffic traffic) {
  constexpr size_t kUnit = ConversionOf<R>::kBytes;
  const size_t bytes = fold.bytes - start;
  if (bytes < kUnit) return fold_scalars(fold, sources, start, traffic);
  if (bytes > kMaxUnalignedBytes || bytes % kUnit != 0)
    return fold_any<R>(fold, sources, start, traffic);
  constexpr size_t kUnits = units_per_step<ConversionOf<R>>(NonTemporal{});
  if (bytes % (kUnits * kUnit) != 0)
    return fold_units<R>(fold, sources, start, bytes, fold.dst + start);
  const size_t end = fold.bytes;
  const Finisher<R> finisher(fold.finish);
  do {
    fold_step<R, kUnits>(Cached{}, fold, finisher, sources, start, fold.dst + start);
  } while ((start += kUnits * kUnit) != end);
}

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
