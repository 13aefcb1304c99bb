// Work on the calling thread, which is done on return.
#pragma once

#include "core/counters.h"
#include "core/float_mode.h"
#include "core/work_queue.h"
#include "cpu/runtime/coding.h"
#include "cpu/runtime/custom.h"
#include "cpu/runtime/machine.h"
#include "cpu/runtime/sum.h"
#include "cpu/total/add.h"

namespace sheaf::cpu {

// The functions that run a reduction are inline, since a small task takes less time than a few
// calls. None throws.

template <class Sources>
[[gnu::noinline]] Status run_any_kernel(const Fold& fold, const Sources& sources) {
  const Machine& chosen = machine();
  SHEAF_TRY(chosen.bad_setting.report());
  if (custom::is_custom(fold)) {
    const DefaultFloatEnvironment environment;
    fold_custom(ReduceTask(fold, sources), 0, fold.bytes);
  } else {
    const DefaultFloatMode mode;
    chosen.fold(fold, sources, 0, fold.bytes);
  }
  return SHEAF_OK;
}

template <class Sources>
SHEAF_ALWAYS_INLINE Status run_kernel(const Fold& fold, const Sources& sources) {
  const Machine* chosen = usable_machine.load(std::memory_order_acquire);
  if (chosen == nullptr || custom::is_custom(fold) || !chosen->is_near(fold) ||
      !DefaultFloatMode::is_in_force()) {
    return run_any_kernel(fold, sources);
  }
  chosen->kernels(Sources{})[fold.reduction](fold, sources, 0, Traffic::kCached);
  return SHEAF_OK;
}

[[gnu::cold]] Status fold_with_copied_list(const Fold& fold, const Listed& sources);

SHEAF_ALWAYS_INLINE Status fold_here(const Fold& fold, const Strided& sources) {
  return run_kernel(fold, sources);
}

// The kernels read the caller's pointer array as they go, so it must survive their stores.
SHEAF_ALWAYS_INLINE Status fold_here(const Fold& fold, const Listed& sources) {
  const Range list{Role::kSource, 0, address(sources.pointers), fold.n_sources * sizeof(void*)};
  const bool list_in_dst =
      spans_overlap(list, {Role::kDestination, 0, address(fold.dst), fold.bytes});
  return list_in_dst ? fold_with_copied_list(fold, sources) : run_kernel(fold, sources);
}

SHEAF_ALWAYS_INLINE Status find_machine(const Machine** chosen) {
  *chosen = usable_machine.load(std::memory_order_acquire);
  if (__builtin_expect(*chosen != nullptr, 1)) return SHEAF_OK;
  *chosen = &machine();
  return (*chosen)->bad_setting.report();
}

inline Status sum_here(const SumTask& task) {
  const Machine* chosen = nullptr;
  SHEAF_TRY(find_machine(&chosen));
  const DefaultFloatMode mode;
  run_sum(*chosen, task, 0, task.sum.count);
  return SHEAF_OK;
}

inline Status total_here(const TotalTask& task) {
  const Machine* chosen = nullptr;
  SHEAF_TRY(find_machine(&chosen));
  const DefaultFloatMode mode;
  add_terms(*chosen->total, task, 0, task.terms(), task.totals);
  return SHEAF_OK;
}

SHEAF_ALWAYS_INLINE Status code_here(const CodingTask& task) {
  const Machine* chosen = nullptr;
  SHEAF_TRY(find_machine(&chosen));
  begin_coding(task);
  return run_coding(*chosen, task, 0, task.stripes * task.bytes);
}

class DirectQueue final : public WorkQueue {
 public:
  explicit DirectQueue(Counters* counters = nullptr) : counters_(counters) {}

  Status post(Batch tasks) override;
  Status mark(Ticket* ticket) override;
  Status wait(Ticket ticket, Duration) override;
  Status sync() override { return SHEAF_OK; }
  Status wait_event(std::unique_ptr<Event>) override { return refuse_streams(); }
  Status stream_wait_ticket(Ticket, void*) override { return refuse_streams(); }
  Status allocate(size_t bytes, void** memory) override;
  Status release(void* memory) override;
  Status copy(void* dst, const void* src, size_t bytes) override;

 private:
  Counters* counters_;
};

}  // namespace sheaf::cpu
