// Work on the calling thread, which is done on return.
#pragma once

#include "core/counters.h"
#include "core/float_mode.h"
#include "core/stream.h"
#include "cpu/custom.h"
#include "cpu/machine.h"

namespace sheaf::cpu {

// These are inline, since a small task takes less time than a few calls. None throws.

template <class Sources>
[[gnu::noinline]] Status run_any_kernel(const Fold& fold, const Sources& sources) {
  const Machine& chosen = machine();
  SHEAF_TRY(chosen.bad_setting.report());
  const DefaultFloatMode mode;
  if (custom::is_custom(fold)) {
    fold_custom(make_task(fold, sources), 0, fold.bytes);
  } else {
    chosen.fold(fold, sources, 0, fold.bytes);
  }
  return SHEAF_OK;
}

template <class Sources>
[[gnu::always_inline]] inline Status run_kernel(const Fold& fold, const Sources& sources) {
  const Machine* chosen = usable_machine.load(std::memory_order_acquire);
  if (chosen == nullptr || custom::is_custom(fold) || !chosen->is_near(fold) ||
      !DefaultFloatMode::is_in_force()) {
    return run_any_kernel(fold, sources);
  }
  chosen->kernels(Sources{})[fold.reduction](fold, sources, 0, Traffic::kCached);
  return SHEAF_OK;
}

[[gnu::cold]] Status fold_with_copied_list(const Fold& fold, const Listed& sources);

[[gnu::always_inline]] inline Status fold_here(const Fold& fold, const Strided& sources) {
  return run_kernel(fold, sources);
}

// The kernels read the caller's pointer array as they go, so it must survive their stores.
[[gnu::always_inline]] inline Status fold_here(const Fold& fold, const Listed& sources) {
  const auto list = reinterpret_cast<uintptr_t>(sources.pointers);
  const auto dst = reinterpret_cast<uintptr_t>(fold.dst);
  const bool list_in_dst = list < dst + fold.bytes && dst < list + fold.n_sources * sizeof(void*);
  return list_in_dst ? fold_with_copied_list(fold, sources) : run_kernel(fold, sources);
}

class HostStream final : public Stream {
 public:
  explicit HostStream(Counters* counters = nullptr) : counters_(counters) {}

  Status reduce(const Fold& fold, const Listed& sources) override;
  Status reduce(const Fold& fold, const Strided& sources) override;
  Status reduce(Tasks batch) override;
  Status code(const Coding& task) override;
  Status mark(Ticket* ticket) override;
  Status wait(Ticket ticket, Duration) override;
  Status sync() override { return SHEAF_OK; }
  Status follow(std::unique_ptr<Event>) override { return refuse_streams(); }
  Status hold_stream(Ticket, void*) override { return refuse_streams(); }
  Status allocate(size_t bytes, void** memory) override;
  Status release(void* memory) override;
  Status copy(void* dst, const void* src, size_t bytes) override;

 private:
  template <class Sources>
  Status run(const Fold& fold, const Sources& sources);

  Counters* counters_;
};

}  // namespace sheaf::cpu
