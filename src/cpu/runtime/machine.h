// What this processor and the settings choose, decided once.
#pragma once

#include <atomic>

#include "core/error.h"
#include "cpu/coding/kernels.h"
#include "cpu/reduce/kernels.h"
#include "cpu/sum/kernels.h"
#include "cpu/total/kernels.h"

namespace sheaf::cpu {

struct Machine {
  const KernelTable<Listed>& kernels(Listed) const { return *listed; }
  const KernelTable<Strided>& kernels(Strided) const { return *strided; }

  bool is_near(const Fold& fold) const {
    return fold.bytes * (fold.n_sources + 1) < nontemporal_bytes;
  }

  // Folds the bytes of `task` from `start` to `end`, with a built-in operator.
  template <class Sources>
  void fold(const Fold& task, const Sources& sources, size_t start, size_t end) const {
    Fold part = task;
    part.bytes = end;
    kernels(sources)[task.reduction](part, sources, start, traffic(task, sources));
  }

  template <class Sources>
  Traffic traffic(const Fold& fold, const Sources& sources) const {
    if (is_near(fold)) return Traffic::kCached;
    if (fold.n_sources > kMaxStreamedSources) return Traffic::kTiled;
    // In place, the loads have brought each line into the cache anyway.
    for (size_t j = 0; j < fold.n_sources; ++j) {
      if (source(sources, j) == fold.dst) return Traffic::kCached;
    }
    return interleaves_pages && fold.n_sources == 2 ? Traffic::kInterleaved : Traffic::kNonTemporal;
  }

  const char* isa = nullptr;
  const KernelTable<Listed>* listed = nullptr;
  const KernelTable<Strided>* strided = nullptr;
  const SumKernels* sum = nullptr;
  const TotalKernels* total = nullptr;
  const CodingKernels* coding = nullptr;
  bool has_avx2 = false;  // and the setting allows it
  bool uses_gfni = false;
  bool interleaves_pages = false;
  bool has_slow_subnormals = false;  // a product with one takes over 100 cycles
  size_t nontemporal_bytes = 0;  // a task that touches at least this much goes around the caches
  KeptFailure bad_setting;       // unless this is clear, the fields above mean nothing
};

const Machine& machine();
// The result of `machine`, once that has been called and has found no bad setting. It saves a small
// task a call.
inline std::atomic<const Machine*> usable_machine{nullptr};

// The processor's model, cut to `size`.
void processor_name(char* name, size_t size);

}  // namespace sheaf::cpu
