// The one list of public types and operators, and the kernel that serves each pair.
#pragma once

#include <sheaf/kernel/reductions.h>
#include <sheaf/sheaf.h>

#include <array>

namespace sheaf::catalog {

using namespace kernel;

// ---- Many pairs share a kernel: wrapping arithmetic ignores sign, bitwise operators ignore width,
// and a complex sum is a real sum of twice the length. Used only inside decltype. ----

template <class T, class Op>
Reduction<T, Op> served_by(T, Op, AnyKind, AnyOp);
template <class T, class Op, class = std::enable_if_t<std::is_integral_v<T>>>
Reduction<std::make_unsigned_t<T>, Op> served_by(T, Op, IntegerKind, IgnoresSign);
template <class T, class Op>
Reduction<uint8_t, Op> served_by(T, Op, IntegerKind, IgnoresWidth);
template <class T>
Reduction<T, Sum> served_by(T, Avg, RealKind, Avg);
template <class T>
Reduction<T, NegatedMin> served_by(T, Max, RealKind, Max);
template <class Part>
Reduction<Part, Sum> served_by(Complex<Part>, Sum, ComplexKind, Sum);
template <class Part>
Reduction<Part, Sum> served_by(Complex<Part>, Avg, ComplexKind, Avg);

constexpr uint8_t kNoKernel = 0xFF;

template <class Wanted, class... Items>
constexpr uint8_t position_of(List<Items...>) {
  static_assert(sizeof...(Items) < kNoKernel);
  uint8_t position = 0;
  const bool found = ((std::is_same_v<Wanted, Items> || (++position, false)) || ...);
  return found ? position : kNoKernel;
}

// ---- Operators, in the order of sheaf_op_t ----

template <class Op>
struct Named {
  const char* name;
};

template <class... Ops>
struct Operators {
  constexpr explicit Operators(Named<Ops>... ops) : names{ops.name...} {}

  template <class T>
  static constexpr std::array<uint8_t, sizeof...(Ops)> kernels() {
    return {position_of<decltype(served_by(T{}, Ops{}, KindOf<T>{}, Ops{}))>(Reductions{})...};
  }

  std::array<const char*, sizeof...(Ops)> names;
};

inline constexpr Operators kOperators{
    Named<Sum>{"sum"},       Named<Prod>{"prod"},       Named<Min>{"min"},
    Named<Max>{"max"},       Named<Avg>{"avg"},         Named<LogicalAnd>{"land"},
    Named<LogicalOr>{"lor"}, Named<LogicalXor>{"lxor"}, Named<BitAnd>{"band"},
    Named<BitOr>{"bor"},     Named<BitXor>{"bxor"}};
constexpr size_t kOpCount = kOperators.names.size();

// ---- Types, in the order of sheaf_dtype_t ----

struct Type {
  const char* name;
  uint16_t size;
  uint8_t alignment;
  bool is_integer;
  std::array<uint8_t, kOpCount> kernels;  // by operator: a position in Reductions, or kNoKernel
};

template <class T>
constexpr Type describe(const char* name) {
  return {name, sizeof(T), alignof(T), std::is_integral_v<T>, kOperators.kernels<T>()};
}

inline constexpr std::array kTypes = {
    describe<int8_t>("int8"),
    describe<int16_t>("int16"),
    describe<int32_t>("int32"),
    describe<int64_t>("int64"),
    describe<uint8_t>("uint8"),
    describe<uint16_t>("uint16"),
    describe<uint32_t>("uint32"),
    describe<uint64_t>("uint64"),
    describe<Float8E4M3>("float8_e4m3"),
    describe<Float8E5M2>("float8_e5m2"),
    describe<Float16>("float16"),
    describe<BFloat16>("bfloat16"),
    describe<float>("float32"),
    describe<double>("float64"),
    describe<Complex<float>>("complex64"),
    describe<Complex<double>>("complex128"),
};

// Both give nullptr for an unknown value.
inline const Type* find_type(unsigned dtype) {
  return dtype < kTypes.size() ? &kTypes[dtype] : nullptr;
}
inline const char* op_name(unsigned op) { return op < kOpCount ? kOperators.names[op] : nullptr; }

constexpr uint8_t kCopyKernel = kTypes[SHEAF_UINT8].kernels[SHEAF_BOR];

inline uint8_t find_kernel(unsigned dtype, unsigned op) {
  return dtype < kTypes.size() && op < kOpCount ? kTypes[dtype].kernels[op] : kNoKernel;
}

}  // namespace sheaf::catalog
