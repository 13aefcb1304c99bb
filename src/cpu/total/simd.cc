// Compiles the kernels of exact totals for every SIMD target.
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/total/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "cpu/total/kernels.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/total/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::exact {

template <class Terms, uint32_t... kSlices>
constexpr TotalKernels::OfTerms kernels_of(std::integer_sequence<uint32_t, kSlices...>) {
  return {{slice<Terms, kSlices>...}, bin<Terms>, nullptr};
}

template <class... Ts>
constexpr TotalKernels make_kernels(List<Ts...>) {
  constexpr auto kAll = std::make_integer_sequence<uint32_t, TotalKernels::kMaxSlices + 1>();
  return {{{kernels_of<Values<Ts>>(kAll), kernels_of<Products<Ts>>(kAll)}...}};
}
constexpr TotalKernels kKernels = make_kernels(total::Elements{});

}  // namespace sheaf::cpu::HWY_NAMESPACE::exact
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sheaf::cpu {

const TotalKernels* simd_total_kernels(int64_t target) {
  return SHEAF_FOR_TARGET(target, exact::kKernels);
}

}  // namespace sheaf::cpu
#endif
