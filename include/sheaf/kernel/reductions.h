// The operator tags, and the list of reductions for which every back end has a kernel.
#pragma once

#include <sheaf/kernel/elements.h>

namespace sheaf::kernel {

// What an operator ignores in an integer decides which types can share its kernel.
struct AnyOp {};
struct IgnoresSign : AnyOp {};
struct IgnoresWidth : IgnoresSign {};

struct Sum : IgnoresSign {};
struct Prod : IgnoresSign {};
struct Min : AnyOp {};
struct Max : AnyOp {};
struct Avg : AnyOp {};  // an integer sum that cannot wrap, then a division
struct LogicalAnd : IgnoresSign {};
struct LogicalOr : IgnoresSign {};
struct LogicalXor : IgnoresSign {};
struct BitAnd : IgnoresWidth {};
struct BitOr : IgnoresWidth {};
struct BitXor : IgnoresWidth {};
// The maximum of floats, as -min(-x): only the IEEE minimum is cheap on every processor.
struct NegatedMin : AnyOp {};

template <class T, class Operator>
struct Reduction {
  using Element = T;
  using Op = Operator;
  using Kind = KindOf<T>;
};

template <class... Items>
struct List {
  static constexpr size_t kSize = sizeof...(Items);
};

// Used only inside decltype.
template <class... A, class... B>
List<A..., B...> operator+(List<A...>, List<B...>);
template <class Op, class... Ts>
List<Reduction<Ts, Op>...> over(List<Ts...>);
template <class Types, class... Ops>
using Each = decltype((over<Ops>(Types{}) + ...));

using UnsignedTypes = List<uint8_t, uint16_t, uint32_t, uint64_t>;
using IntegerTypes = decltype(UnsignedTypes{} + List<int8_t, int16_t, int32_t, int64_t>{});
using RealTypes = List<Float8E4M3, Float8E5M2, Float16, BFloat16, float, double>;
using ComplexTypes = List<Complex<float>, Complex<double>>;

// A task names its reduction by its position here.
using Reductions = decltype(Each<UnsignedTypes, Sum, Prod, LogicalAnd, LogicalOr, LogicalXor>{} +
                            Each<IntegerTypes, Min, Max, Avg>{} +
                            Each<List<uint8_t>, BitAnd, BitOr, BitXor>{} +
                            Each<RealTypes, Sum, Prod, Min, NegatedMin>{} +
                            Each<ComplexTypes, Prod>{});

}  // namespace sheaf::kernel
