// Compiles the fused sum's kernels for every SIMD target.
#include "cpu/simd/targets.h"

#include <sheaf/kernel/task.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/sum/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sum/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::sum {

namespace hn = hwy::HWY_NAMESPACE;
using namespace kernel;

#include "cpu/simd/lanes-inl.h"

#include "core/formats-inl.h"

#include "cpu/simd/narrow_floats-inl.h"

#include "cpu/simd/conversions-inl.h"

#include "cpu/sum/formats-inl.h"

#include "cpu/sum/loops-inl.h"

template <class Domain, class Plain, class WithWeights, class F>
constexpr SumKernels::OfFormat make_kernels_of(F, SumKernels::Sample has_tiny_terms = nullptr) {
  return {{{add_in_order<F, Plain>, add_in_order<F, WithWeights>},
           {add_as_tree<F, Plain>, add_as_tree<F, WithWeights>}},
          encode<F, Domain>,
          has_tiny_terms};
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#include "cpu/sum/lifted-inl.h"

template <class... Fs>
constexpr SumKernels make_lifted_kernels(List<Fs...>) {
  return {{make_kernels_of<Lifted, LiftedTerms<Unweighted>, LiftedTerms<Weighted>>(
              Fs{}, has_tiny_terms<Fs>)...},
          divide_lifted_tile,
          largest_magnitude,
          fence_nontemporal,
          nullptr};
}
constexpr SumKernels kLiftedKernels = make_lifted_kernels(Formats{});
constexpr const SumKernels* kLifted = &kLiftedKernels;
#else
constexpr const SumKernels* kLifted = nullptr;
#endif

template <class... Fs>
constexpr SumKernels make_kernels(List<Fs...>) {
  return {{make_kernels_of<Direct, Unweighted, Weighted>(Fs{})...},
          divide_tile,
          largest_magnitude,
          fence_nontemporal,
          kLifted};
}
constexpr SumKernels kKernels = make_kernels(Formats{});

}  // namespace sheaf::cpu::HWY_NAMESPACE::sum
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sheaf::cpu {

const SumKernels* simd_sum_kernels(int64_t target) {
  if (target == HWY_AVX3) return HWY_CHOOSE_AVX3(sum::kKernels);
  if (target == HWY_AVX2) return HWY_CHOOSE_AVX2(sum::kKernels);
  if (target == HWY_SSE4) return HWY_CHOOSE_SSE4(sum::kKernels);
  if (target == SHEAF_NEON) return SHEAF_CHOOSE_NEON(sum::kKernels);
  return nullptr;
}

}  // namespace sheaf::cpu
#endif
