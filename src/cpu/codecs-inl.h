// A codec loads one unit of memory (kBytes) as kParts accumulators, and stores it again.
// Included once per target, inside its namespace.

constexpr size_t kVectorBytes = hn::MaxLanes(Full<uint8_t>());

template <class V>
HWY_INLINE void put(Cached, V v, uint8_t* address) {
  hn::StoreU(as<uint8_t>(v), Full<uint8_t>(), address);
}
template <class V>
HWY_INLINE void put(Streamed, V v, uint8_t* address) {
  hn::Stream(as<uint8_t>(v), Full<uint8_t>(), address);
}

// Reads bytes, since a unit of a byte-wide kernel may start anywhere.
template <class D>
HWY_INLINE hn::Vec<D> get(D d, const uint8_t* address) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), address));
}

// The lower half of each lane of `first`, then of `second`.
template <class V>
HWY_INLINE auto truncate(V first, V second) {
  using Half = hwy::MakeNarrow<hn::TFromV<V>>;
  return hn::ConcatEven(Full<Half>(), as<Half>(second), as<Half>(first));
}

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

// Converts between one vector of float16 and two of float32.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64
using HalfOfFloat16 = hn::Rebind<hwy::float16_t, Full<float>>;
using HalfOfBits = hn::Rebind<uint16_t, Full<float>>;

HWY_INLINE Vector<float> widen_float16(hn::Vec<HalfOfBits> bits) {
  return hn::PromoteTo(Full<float>(), hn::BitCast(HalfOfFloat16(), bits));
}
HWY_INLINE Vector<uint16_t> narrow_float16(Vector<float> first, Vector<float> second) {
  return hn::Combine(Full<uint16_t>(),
                     hn::BitCast(HalfOfBits(), hn::DemoteTo(HalfOfFloat16(), second)),
                     hn::BitCast(HalfOfBits(), hn::DemoteTo(HalfOfFloat16(), first)));
}
#else
// Highway's stand-in for the instructions truncates, and loses infinities and NaNs.
using HalfOfBits = hn::Rebind<uint16_t, Full<float>>;

HWY_INLINE Vector<float> widen_float16(hn::Vec<HalfOfBits> bits) {
  return to_float(Float16{}, hn::PromoteTo(Full<uint32_t>(), bits));
}
HWY_INLINE Vector<uint16_t> narrow_float16(Vector<float> first, Vector<float> second) {
  return truncate(from_float(Float16{}, first), from_float(Float16{}, second));
}
#endif

template <class V, size_t kAccumulators, size_t kVectors = 1>
struct Unit {
  using Accumulator = V;
  static constexpr size_t kParts = kAccumulators;
  static constexpr size_t kBytes = kVectors * kVectorBytes;
};

template <class T>
struct PlainCodec : Unit<Vector<T>, 1> {
  static HWY_INLINE void load(const uint8_t* address, Vector<T>* parts) {
    parts[0] = get(Full<T>(), address);
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<T>* parts, uint8_t* address) {
    put(traffic, parts[0], address);
  }
};

template <class T>
struct WideSumCodec : Unit<Vector<WideSum<T>>, sizeof(WideSum<T>) / sizeof(T)> {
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
struct BFloat16Codec : Unit<Vector<float>, 2> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    const auto pairs = get(Full<uint32_t>(), address);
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

struct Float16Codec : Unit<Vector<float>, 2> {
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    parts[0] = widen_float16(get(HalfOfBits(), address));
    parts[1] = widen_float16(get(HalfOfBits(), address + kVectorBytes / 2));
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    put(traffic, narrow_float16(parts[0], parts[1]), address);
  }
};

// The parts are the even bytes in two vectors, then the odd bytes in two.
template <class T>
struct Float8Codec : Unit<Vector<float>, 4> {
  static HWY_INLINE void widen(Vector<uint16_t> bytes, Vector<float>* parts) {
    const auto bits = to_float16_bits(T{}, bytes);
    parts[0] = from_float16_value(T{}, widen_float16(hn::LowerHalf(HalfOfBits(), bits)));
    parts[1] = from_float16_value(T{}, widen_float16(hn::UpperHalf(HalfOfBits(), bits)));
  }
  static HWY_INLINE void load(const uint8_t* address, Vector<float>* parts) {
    const auto pairs = get(Full<uint16_t>(), address);
    widen(bit_and(pairs, splat(pairs, 0xFF)), parts);
    widen(shift_right<8>(pairs), parts + 2);
  }
  static HWY_INLINE Vector<uint32_t> narrow(Vector<float> even, Vector<float> odd) {
    return bit_or(from_float(T{}, even), shift_left<8>(from_float(T{}, odd)));
  }
  template <class Traffic>
  static HWY_INLINE void store(Traffic traffic, const Vector<float>* parts, uint8_t* address) {
    put(traffic, truncate(narrow(parts[0], parts[2]), narrow(parts[1], parts[3])), address);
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
struct ComplexCodec : Unit<Complex<Vector<Part>>, 1, 2> {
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
PlainCodec<T> codec_of(T, AnyOp);
template <class T>
std::conditional_t<sizeof(T) == 8, PlainCodec<uint64_t>, WideSumCodec<T>> codec_of(T, Avg);
template <class Part>
ComplexCodec<Part> codec_of(Complex<Part>, AnyOp);
BFloat16Codec codec_of(BFloat16, AnyOp);
Float16Codec codec_of(Float16, AnyOp);
Float8Codec<Float8E4M3> codec_of(Float8E4M3, AnyOp);
Float8Codec<Float8E5M2> codec_of(Float8E5M2, AnyOp);

template <class R>
using CodecOf = decltype(codec_of(typename R::Element{}, typename R::Op{}));
