// Compiles the fused sum's kernels for every SIMD target.
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sum/simd.cc"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "cpu/sum/kernels.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#include "cpu/sum/lifted-inl.h"
#else
#include "cpu/sum/loops-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::sum {

template <class Domain, class Plain, class WithWeights, class F>
constexpr SumKernels::OfFormat make_kernels_of(F, SumKernels::Sample has_tiny_terms = nullptr) {
  return {{{add_in_order<F, Plain>, add_in_order<F, WithWeights>},
           {add_as_tree<F, Plain>, add_as_tree<F, WithWeights>}},
          encode<F, Domain>,
          has_tiny_terms};
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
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
  return SHEAF_FOR_TARGET(target, sum::kKernels);
}

}  // namespace sheaf::cpu
#endif
