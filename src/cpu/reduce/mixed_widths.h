// Kernels for a processor that lowers its clock while it uses its widest vectors, as Skylake does.
// A task that is not bound by arithmetic gains nothing from the width, and so takes narrower ones.
#pragma once

#include "cpu/reduce/kernels.h"

namespace sheaf::cpu {

template <class Sources>
class MixedWidths {
 public:
  // A process has one such table, which refers to both of these.
  static const KernelTable<Sources>* make(const KernelTable<Sources>& wide,
                                          const KernelTable<Sources>& narrow) {
    wide_ = &wide;
    narrow_ = &narrow;
    constexpr auto kIsLight = find_light(kernel::Reductions{});
    for (size_t i = 0; i < mixed_.size(); ++i)
      mixed_[i] = kIsLight[i] ? fold_at_best_width : wide[i];
    return &mixed_;
  }

 private:
  // In bytes read and written: a task that is mostly overhead, and Skylake's second-level cache.
  static constexpr size_t kTinyTraffic = 512;
  static constexpr size_t kCoreCache = 1 << 20;
  // With more, a step of twice the length repays the loop over the sources.
  static constexpr size_t kMaxSources = 8;

  // A light reduction converts nothing.
  template <class... Rs>
  static constexpr std::array<bool, sizeof...(Rs)> find_light(kernel::List<Rs...>) {
    return {(std::is_arithmetic_v<typename Rs::Element> &&
             !std::is_same_v<typename Rs::Op, kernel::Avg>)...};
  }

  static void fold_at_best_width(const Fold& fold, const Sources& sources, size_t start,
                                 Traffic traffic) {
    const size_t moved = (fold.bytes - start) * (fold.n_sources + 1);
    const bool is_narrow = traffic == Traffic::kCached && fold.n_sources <= kMaxSources &&
                           (moved <= kTinyTraffic || moved > kCoreCache);
    (*(is_narrow ? narrow_ : wide_))[fold.reduction](fold, sources, start, traffic);
  }

  static inline const KernelTable<Sources>* wide_ = nullptr;
  static inline const KernelTable<Sources>* narrow_ = nullptr;
  static inline KernelTable<Sources> mixed_{};
};

}  // namespace sheaf::cpu
