// Compiles the SIMD kernels for every target. The build does that once per layout, SHEAF_LAYOUT.
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "cpu/reduce/kernels.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/reduce/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

template <class Sources, class... Rs>
constexpr KernelTable<Sources> make_table(List<Rs...>) {
  return {&fold_vectors<Rs, Sources>...};
}
constexpr auto kKernels = make_table<SHEAF_LAYOUT>(Reductions{});

}  // namespace sheaf::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sheaf::cpu {

const KernelTable<SHEAF_LAYOUT>* simd_kernels(SHEAF_LAYOUT, int64_t target) {
  return SHEAF_FOR_TARGET(target, kKernels);
}

}  // namespace sheaf::cpu
#endif
