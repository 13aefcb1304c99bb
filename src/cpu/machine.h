// What this processor and the settings choose, decided once.
#pragma once

#include <atomic>

#include "core/error.h"
#include "cpu/coding.h"
#include "cpu/kernels.h"

namespace sheaf::cpu {

struct Machine {
  const KernelTable<Listed>& kernels(Listed) const { return *listed; }
  const KernelTable<Strided>& kernels(Strided) const { return *strided; }

  static size_t footprint(const Fold& fold) { return fold.bytes * (fold.n_sources + 1); }
  bool is_near(const Fold& fold) const { return footprint(fold) < far_bytes; }

  template <class Sources>
  Traffic traffic(const Fold& fold, const Sources& sources) const {
    if (footprint(fold) < streaming_bytes) return is_near(fold) ? Traffic::kNear : Traffic::kFar;
    // In place, the loads have brought each line into the cache anyway.
    for (size_t j = 0; j < fold.n_sources; ++j) {
      if (source(sources, j) == fold.dst) return Traffic::kFar;
    }
    return Traffic::kStreamed;
  }

  const char* isa = nullptr;
  const KernelTable<Listed>* listed = nullptr;
  const KernelTable<Strided>* strided = nullptr;
  CodingKernel coding = nullptr;
  bool has_avx2 = false;  // and the setting allows it
  bool uses_gfni = false;
  size_t far_bytes = 0;
  size_t streaming_bytes = 0;  // a task that touches at least this much goes around the caches
  KeptFailure bad_setting;     // unless this is clear, the fields above mean nothing
};

const Machine& machine();
// The same, once that has been called and has found no bad setting. It saves a small task a call.
inline std::atomic<const Machine*> usable_machine{nullptr};

// The processor's model, cut to `size`.
void processor_name(char* name, size_t size);

}  // namespace sheaf::cpu
