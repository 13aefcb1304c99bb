// A conversion loads one unit of memory (kBytes) as kParts accumulators, and stores it again.
#include "cpu/simd/narrow_floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

template <size_t N>
using Count = std::integral_constant<size_t, N>;

template <class V>
HWY_INLINE V truncate_all(const V* parts, Count<1>) {
  return parts[0];
}
template <class V, size_t N>
HWY_INLINE auto truncate_all(const V* parts, Count<N>) {
  return truncate(truncate_all(parts, Count<N / 2>{}), truncate_all(parts + N / 2, Count<N / 2>{}));
}

template <class V, size_t kAccumulators, size_t kVectors = 1>
struct Unit {
  using Accumulator = V;
  static constexpr size_t kParts = kAccumulators;
  static constexpr size_t kBytes = kVectors * kVectorBytes;
};

template <class T>
struct PlainConversion : Unit<Vector<T>, 1> {
  static HWY_INLINE void load(const uint8_t* address, Vector<T>* parts) {
    parts[0] = get(Full<T>(), address);
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<T>* parts, uint8_t* address) {
    put(traffic, parts[0], address);
  }
};

template <class T>
struct WideSumConversion : Unit<Vector<WideSum<T>>, sizeof(WideSum<T>) / sizeof(T)> {
  using Wide = WideSum<T>;
  using Extended = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Wide>, Wide>;
  static constexpr size_t kRatio = sizeof(Wide) / sizeof(T);

  static HWY_INLINE void load(const uint8_t* address, Vector<Wide>* parts) {
    SHEAF_UNROLL
    for (size_t i = 0; i < kRatio; ++i) {
      const auto narrow = get(hn::Rebind<T, Full<Wide>>(), address + i * kVectorBytes / kRatio);
      parts[i] = as<Wide>(hn::PromoteTo(Full<Extended>(), narrow));
    }
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<Wide>* parts, uint8_t* address) {
    put(traffic, truncate_all(parts, Count<kRatio>{}), address);
  }
};

// Even and odd elements widen by a shift and a mask, with no shuffle.
struct BFloat16Conversion : Unit<Vector<float>, 2> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    widen(get(Full<uint32_t>(), address), parts);
  }
  static HWY_INLINE void widen(Vector<uint32_t> pairs, Vector<float>* parts) {
    parts[0] = to_float(BFloat16{}, pairs);
    parts[1] = as_float(bit_and(pairs, splat(pairs, 0xFFFF0000)));
  }
  // A NaN here came from a source, from alpha or from the hardware, and all of those have a clear
  // lower half. So it survives rounding with no test.
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    const auto even = shift_right<16>(round_to_upper_half(as_bits(parts[0])));
    const auto odd = round_to_upper_half(as_bits(parts[1]));
    put(traffic, hn::OddEven(as<uint16_t>(odd), as<uint16_t>(even)), address);
  }
};

struct Float16Conversion : Unit<Vector<float>, 2> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    parts[0] = widen_float16(get(HalfOfBits(), address));
    parts[1] = widen_float16(get(HalfOfBits(), address + kVectorBytes / 2));
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    put(traffic, narrow_float16(parts[0], parts[1]), address);
  }
};

// Works on the float16 that each fp8 code stands for (see to_float16_bits), which for E4M3 is its
// value over 256. The parts are the even bytes in two vectors, then the odd bytes in two.
template <class T, class Stored = T>
struct Float8AsFloat16 : Unit<Vector<float>, 4> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    Vector<uint16_t> halves[2];
    spread_to_float16(T{}, get(Full<uint16_t>(), address), halves);
    SHEAF_UNROLL
    for (size_t i = 0; i < 2; ++i) {
      parts[2 * i] = widen_float16(hn::LowerHalf(HalfOfBits(), halves[i]));
      parts[2 * i + 1] = widen_float16(hn::UpperHalf(HalfOfBits(), halves[i]));
    }
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    put(traffic, narrow_float8(Stored{}, parts), address);
  }
};

// Works on the values themselves. Only a product needs that: other operators commute with a scale.
template <class T>
struct Float8Conversion : Unit<Vector<float>, 4> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    Float8AsFloat16<T>::load(address, parts);
    SHEAF_UNROLL
    for (size_t i = 0; i < 4; ++i) parts[i] = from_float16_value(T{}, parts[i]);
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    Vector<float> scaled[4];
    SHEAF_UNROLL
    for (size_t i = 0; i < 4; ++i) scaled[i] = to_float16_value(T{}, parts[i]);
    Float8AsFloat16<T>::store(traffic, scaled, address);
  }
};

// Splits two vectors into real and imaginary parts. Shuffles stay within 128-bit blocks, which
// reorders the elements in a way that the store undoes.
HWY_INLINE Complex<Vector<double>> deinterleave(Vector<double> a, Vector<double> b) {
  return {hn::InterleaveLower(Full<double>(), a, b), hn::InterleaveUpper(Full<double>(), a, b)};
}
HWY_INLINE Complex<Vector<float>> deinterleave(Vector<float> a, Vector<float> b) {
  return {hn::OddEven(hn::DupEven(b), a), hn::OddEven(b, hn::DupOdd(a))};
}

template <class Part>
struct ComplexConversion : Unit<Complex<Vector<Part>>, 1, 2> {
  static HWY_INLINE void load(const uint8_t* address, Complex<Vector<Part>>* parts) {
    parts[0] = deinterleave(get(Full<Part>(), address), get(Full<Part>(), address + kVectorBytes));
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Complex<Vector<Part>>* parts,
                               uint8_t* address) {
    const auto vectors = deinterleave(parts[0].re, parts[0].im);  // it is its own inverse
    put(traffic, vectors.re, address);
    put(traffic, vectors.im, address + kVectorBytes);
  }
};

// Used only inside decltype.
template <class T>
PlainConversion<T> conversion_of(T, AnyOp);
template <class T>
std::conditional_t<sizeof(T) == 8, PlainConversion<uint64_t>, WideSumConversion<T>> conversion_of(
    T, Avg);
template <class Part>
ComplexConversion<Part> conversion_of(Complex<Part>, AnyOp);
BFloat16Conversion conversion_of(BFloat16, AnyOp);
Float16Conversion conversion_of(Float16, AnyOp);
Float8Conversion<Float8E4M3> conversion_of(Float8E4M3, Prod);
Float8AsFloat16<Float8E4M3> conversion_of(Float8E4M3, AnyOp);
Float8AsFloat16<Float8E5M2> conversion_of(Float8E5M2, AnyOp);
Float8AsFloat16<Float8E5M2, ExtremeE5M2> conversion_of(Float8E5M2, Min);
Float8AsFloat16<Float8E5M2, ExtremeE5M2> conversion_of(Float8E5M2, NegatedMin);

template <class R>
using ConversionOf = decltype(conversion_of(typename R::Element{}, typename R::Op{}));

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
