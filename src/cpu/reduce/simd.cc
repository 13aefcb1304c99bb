// Compiles the SIMD kernels for every target. The build does that once per layout, SHEAF_LAYOUT.
#include "cpu/simd/targets.h"

#include <sheaf/kernel/reductions.h>
#include <sheaf/kernel/task.h>

#include <cstring>

#include "cpu/reduce/kernels.h"
#include "cpu/simd/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using namespace kernel;

#include "cpu/simd/lanes-inl.h"

#include "cpu/simd/narrow_floats-inl.h"

#include "cpu/simd/conversions-inl.h"

#include "cpu/reduce/loop-inl.h"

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
  if (target == HWY_AVX3) return HWY_CHOOSE_AVX3(kKernels);
  if (target == HWY_AVX2) return HWY_CHOOSE_AVX2(kKernels);
  if (target == HWY_SSE4) return HWY_CHOOSE_SSE4(kKernels);
  if (target == SHEAF_NEON) return SHEAF_CHOOSE_NEON(kKernels);
  return nullptr;
}

}  // namespace sheaf::cpu
#endif
