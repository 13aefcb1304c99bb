// The operators on one value at a time: GPU threads, and CPUs with no SIMD to use.
#pragma once

#include <sheaf/kernel/call_noinline.h>
#include <sheaf/kernel/reductions.h>
#include <sheaf/kernel/task.h>
#include <sheaf/kernel/vendor.h>

namespace sheaf::kernel {

template <class To, class From>
SHEAF_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// Small integers side by side in a word, for the operators that can treat them all at once.
template <class T>
struct Packed {
  static constexpr uint32_t kTopBits = sizeof(T) == 1 ? 0x80808080 : 0x80008000;
  uint32_t word;
};
template <class T>
UnsignedKind kind_of(Packed<T>);

// A user's element and operator.
template <class T>
struct Opaque {
  T value;
};
template <class T>
AnyKind kind_of(Opaque<T>);
template <class Functor>
struct Custom : AnyOp {};

namespace scalar {

// ---- Lane primitives. Integers are 32 or 64 bits wide, and unsigned where they may wrap. ----

// clang-format off
template <class V, class T> SHEAF_INLINE V splat(V, T value) { return static_cast<V>(value); }
template <class V> SHEAF_INLINE V add(V a, V b) { return a + b; }
template <class V> SHEAF_INLINE V subtract(V a, V b) { return a - b; }
template <class V> SHEAF_INLINE V divide(V a, V b) { return a / b; }
template <class V> SHEAF_INLINE V negate(V a) { return -a; }
template <class V> SHEAF_INLINE V maximum(V a, V b) { return a < b ? b : a; }
template <class V> SHEAF_INLINE V bit_and(V a, V b) { return a & b; }
template <class V> SHEAF_INLINE V bit_or(V a, V b) { return a | b; }
template <class V> SHEAF_INLINE V bit_xor(V a, V b) { return a ^ b; }
template <class V> SHEAF_INLINE V nonzero(V a) { return a != 0 ? 1 : 0; }
template <class V> SHEAF_INLINE V sign_mask(V a) { return V{0} - (a >> (8 * sizeof(V) - 1)); }
template <int kBits, class V> SHEAF_INLINE V shift_left(V a) { return a << kBits; }
template <int kBits, class V> SHEAF_INLINE V shift_right(V a) { return a >> kBits; }
template <class V> SHEAF_INLINE V shift_right_by(V a, int bits) { return a >> bits; }
template <class V> SHEAF_INLINE V if_less(V a, V b, V yes, V no) { return a < b ? yes : no; }
SHEAF_INLINE float as_float(uint32_t bits) { return bit_cast<float>(bits); }
SHEAF_INLINE uint32_t as_bits(float x) { return bit_cast<uint32_t>(x); }
SHEAF_INLINE uint64_t as_bits(double x) { return bit_cast<uint64_t>(x); }

template <class V> SHEAF_INLINE V multiply(IntegerKind, V a, V b) { return a * b; }
template <class V> SHEAF_INLINE V multiply(RealKind, V a, V b) { return rounded(a * b); }
template <class V> SHEAF_INLINE V multiply(V a, V b) { return multiply(KindOf<V>{}, a, b); }
// clang-format on

template <class V>
SHEAF_INLINE V multiply_high(V a, V b) {
  using Twice = std::conditional_t<sizeof(V) == 4, uint64_t, __uint128_t>;
  return static_cast<V>(static_cast<Twice>(a) * b >> (8 * sizeof(V)));
}

template <class V>
SHEAF_INLINE V minimum(IntegerKind, V a, V b) {
  return b < a ? b : a;
}
// The two choices differ only for zeros and NaNs, where their union is -0 or a NaN.
template <class V>
SHEAF_INLINE V minimum(RealKind, V a, V b) {
  return bit_cast<V>(as_bits(a < b ? a : b) | as_bits(b < a ? b : a));
}
template <class V>
SHEAF_INLINE V minimum(V a, V b) {
  return minimum(KindOf<V>{}, a, b);
}

template <class T>
SHEAF_INLINE Packed<T> add(Packed<T> a, Packed<T> b) {
  constexpr uint32_t kTop = Packed<T>::kTopBits;
  return {((a.word & ~kTop) + (b.word & ~kTop)) ^ ((a.word ^ b.word) & kTop)};
}
template <class T>
SHEAF_INLINE Packed<T> nonzero(Packed<T> a) {
  constexpr uint32_t kTop = Packed<T>::kTopBits;
  return {((((a.word & ~kTop) + ~kTop) | a.word) & kTop) >> (8 * sizeof(T) - 1)};
}
// clang-format off
template <class T> SHEAF_INLINE Packed<T> bit_and(Packed<T> a, Packed<T> b) { return {a.word & b.word}; }
template <class T> SHEAF_INLINE Packed<T> bit_or(Packed<T> a, Packed<T> b) { return {a.word | b.word}; }
template <class T> SHEAF_INLINE Packed<T> bit_xor(Packed<T> a, Packed<T> b) { return {a.word ^ b.word}; }
// clang-format on

#include <sheaf/kernel/conversions-inl.h>
#include <sheaf/kernel/operators-inl.h>

// ---- A user's operator, which may ask not to be inlined ----

template <class Functor, class T>
SHEAF_INLINE T apply_as(const void*, T a, T b) {
  return Functor{}(a, b);
}
template <class Functor, class T>
SHEAF_INLINE T apply_as(const OutOfLine*, T a, T b) {
  return call_noinline(Functor{}, a, b);
}
template <class Functor, class T>
SHEAF_INLINE T apply(Functor functor, T a, T b) {
  return scalar::apply_as<Functor>(&functor, a, b);
}

template <class Functor, class T>
SHEAF_INLINE Opaque<T> combine(Custom<Functor>, Opaque<T> a, Opaque<T> b) {
  return {scalar::apply(Functor{}, a.value, b.value)};
}
template <class Functor, class T, size_t N>
SHEAF_INLINE void post_op(Custom<Functor>, AnyKind, Opaque<T> (&)[N], const Finish&) {}

// ---- A conversion turns a stored element into an accumulator, and back. ----

template <class T, class Wide>
struct CastConversion {
  using Accumulator = Wide;
  // The sign of an int8_t is meant to extend. NOLINTNEXTLINE(bugprone-signed-char-misuse)
  static SHEAF_INLINE Accumulator widen(T x) { return static_cast<Accumulator>(x); }
  static SHEAF_INLINE T narrow(Accumulator x) { return static_cast<T>(x); }
};

template <class T, class Stored = T>
struct NarrowConversion {
  using Accumulator = float;
  static SHEAF_INLINE float widen(T x) { return to_float(T{}, uint32_t{x.bits}); }
  static SHEAF_INLINE T narrow(float x) {
    return {static_cast<decltype(T::bits)>(from_float(Stored{}, x))};
  }
};

template <class T>
CastConversion<T, T> conversion_of(T, AnyOp, AnyKind);
template <class T>
NarrowConversion<T> conversion_of(T, AnyOp, NarrowKind);
NarrowConversion<Float8E5M2, ExtremeE5M2> conversion_of(Float8E5M2, Min, NarrowKind);
NarrowConversion<Float8E5M2, ExtremeE5M2> conversion_of(Float8E5M2, NegatedMin, NarrowKind);
template <class T>
CastConversion<T, std::conditional_t<(sizeof(T) < 4), uint32_t, T>> conversion_of(T, AnyOp,
                                                                                  UnsignedKind);
template <class T>
CastConversion<T, std::conditional_t<(sizeof(T) < 4), int32_t, T>> conversion_of(T, AnyOp,
                                                                                 SignedKind);
template <class T>
CastConversion<Packed<T>, Packed<T>> conversion_of(Packed<T>, AnyOp, UnsignedKind);
template <class T, class Signedness>
CastConversion<T, WideSum<T>> conversion_of(T, Avg, Signedness);

template <class R>
using ConversionOf =
    decltype(conversion_of(typename R::Element{}, typename R::Op{}, typename R::Kind{}));

// ---- A GPU thread converts many lanes at once, and narrow floats two at a time. ----

template <class Format>
SHEAF_INLINE FloatPair to_floats(Format format, uint32_t bits) {
  constexpr int kWidth = 8 * sizeof(Format);
  return {to_float(format, bits & ((1U << kWidth) - 1)), to_float(format, bits >> kWidth)};
}
template <class Format>
SHEAF_INLINE uint32_t from_floats(Format format, FloatPair pair) {
  return from_float(format, pair.low) | from_float(format, pair.high) << 8 * sizeof(Format);
}
SHEAF_INLINE uint32_t from_floats(ExtremeE5M2, FloatPair pair) {
  return from_floats(Float8E5M2{}, pair) +
         (one_if_infinite(pair.low) | one_if_infinite(pair.high) << 8);
}

template <class Conversion, class T, class Wide, size_t N>
SHEAF_INLINE void widen_lanes(Conversion, const T (&lanes)[N], Wide (&values)[N]) {
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i) values[i] = Conversion::widen(lanes[i]);
}
template <class Conversion, class T, class Wide, size_t N>
SHEAF_INLINE void narrow_lanes(Conversion, const Wide (&values)[N], T (&lanes)[N]) {
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i) lanes[i] = Conversion::narrow(values[i]);
}

template <class T>
using PairBits = std::conditional_t<sizeof(T) == 1, uint16_t, uint32_t>;

template <class T, class Stored, size_t N>
SHEAF_INLINE void widen_lanes(NarrowConversion<T, Stored>, const T (&lanes)[N],
                              float (&values)[N]) {
  SHEAF_UNROLL
  for (size_t i = 0; i < N; i += 2) {
    PairBits<T> bits;
    __builtin_memcpy(&bits, lanes + i, sizeof bits);
    const FloatPair pair = to_floats(T{}, uint32_t{bits});
    values[i] = pair.low;
    values[i + 1] = pair.high;
  }
}
template <class T, class Stored, size_t N>
SHEAF_INLINE void narrow_lanes(NarrowConversion<T, Stored>, const float (&values)[N],
                               T (&lanes)[N]) {
  SHEAF_UNROLL
  for (size_t i = 0; i < N; i += 2) {
    const auto bits = static_cast<PairBits<T>>(from_floats(Stored{}, {values[i], values[i + 1]}));
    __builtin_memcpy(lanes + i, &bits, sizeof bits);
  }
}

// Folds the element at `offset` bytes. Memory gives `read<T>(address)` and `write(address, value)`.
template <class R, class Memory, class Sources>
SHEAF_INLINE void fold_element(const Fold& fold, const Sources& sources, size_t offset) {
  using T = typename R::Element;
  using Conversion = ConversionOf<R>;
  const typename R::Op op{};
  typename Conversion::Accumulator result[1] = {
      pre_op(op, Conversion::widen(Memory::template read<T>(source(sources, 0) + offset)))};
  SHEAF_UNROLL_BY_4
  for (uint32_t j = 1; j < fold.n_sources; ++j) {
    const T next = Memory::template read<T>(source(sources, j) + offset);
    result[0] = combine(op, result[0], pre_op(op, Conversion::widen(next)));
  }
  post_op(op, typename R::Kind{}, result, fold.finish);
  Memory::write(fold.dst + offset, Conversion::narrow(result[0]));
}

}  // namespace scalar
}  // namespace sheaf::kernel
