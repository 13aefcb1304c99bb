// The element types, and the tags that classify them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace sheaf::kernel {

// Narrow floats are only ever stored; arithmetic on them is in float. `kCeiling` is the float32
// pattern to which larger magnitudes are clamped before rounding.
struct Float8E4M3 {
  static constexpr int kMantissaBits = 3;
  static constexpr int kBias = 7;
  static constexpr uint32_t kCeiling = 0x43E00000;  // 448, the largest finite value
  uint8_t bits;
};
struct Float8E5M2 {
  static constexpr int kMantissaBits = 2;
  static constexpr int kBias = 15;
  static constexpr uint32_t kCeiling = 0x47600000;  // 57344, the largest finite value
  uint8_t bits;
};
// How a minimum or maximum is stored as Float8E5M2. It is one of its inputs, so an infinity stays.
struct ExtremeE5M2 {};
struct Float16 {
  static constexpr int kMantissaBits = 10;
  static constexpr int kBias = 15;
  static constexpr uint32_t kCeiling = 0x47800000;  // 65536, which encodes as infinity
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// Two neighbouring elements, which many GPUs convert with one instruction.
struct FloatPair {
  float low;
  float high;
};

template <class Part>
struct Complex {
  Part re;
  Part im;
};

struct AnyKind {};
struct IntegerKind : AnyKind {};
struct UnsignedKind : IntegerKind {};
struct SignedKind : IntegerKind {};
struct RealKind : AnyKind {};
struct NarrowKind : RealKind {};
struct ComplexKind : AnyKind {};

template <class T>
std::enable_if_t<std::is_unsigned_v<T>, UnsignedKind> kind_of(T);
template <class T>
std::enable_if_t<std::is_integral_v<T> && std::is_signed_v<T>, SignedKind> kind_of(T);
template <class T>
std::enable_if_t<std::is_floating_point_v<T>, RealKind> kind_of(T);
template <class T, class = decltype(T::bits)>
NarrowKind kind_of(T);
template <class Part>
ComplexKind kind_of(Complex<Part>);

template <class T>
using KindOf = decltype(kind_of(T{}));

// Where a GPU's byte permute takes the selector for each byte of its result.
struct NibbleSelectors {};
struct ByteSelectors {};

// Holds the exact sum of as many integers as a task can have, or wraps at 64 bits.
template <class T>
using WideSum = std::conditional_t<(sizeof(T) <= 2), uint32_t, uint64_t>;

}  // namespace sheaf::kernel
