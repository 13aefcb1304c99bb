#include "cpu/runtime/direct_queue.h"

#include <cstdlib>
#include <cstring>
#include <vector>

namespace sheaf::cpu {
namespace {

Status run(const ReduceTask& task) {
  return with_sources(task, [&](const auto& sources) { return fold_here(task.fold, sources); });
}

Status run(const SumTask& task) { return sum_here(task); }

// An executor's tasks act as if in turn, though its callers' threads run them at once.
Status run(const TotalTask& task) {
  const Machine* chosen = nullptr;
  SHEAF_TRY(find_machine(&chosen));
  const DefaultFloatMode mode;
  add_terms_shared(*chosen->total, task, 0, task.terms());
  return SHEAF_OK;
}

Status run(const CodingTask& task) { return code_here(task); }

}  // namespace

Status fold_with_copied_list(const Fold& fold, const Listed& sources) {
  return guarded([&] {
    const std::vector<const void*> list(sources.pointers, sources.pointers + fold.n_sources);
    return run_kernel(fold, Listed{list.data()});
  });
}

Status DirectQueue::post(Batch tasks) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    SHEAF_TRY(with_kind(tasks[i], [](const auto& task) { return run(task); }));
    if (counters_ != nullptr) counters_->add_work(1, Volume(tasks[i]).written);
  }
  return SHEAF_OK;
}

// Whatever has been posted is done, so one ticket serves for ever.
Status DirectQueue::mark(Ticket* ticket) {
  *ticket = 0;
  return SHEAF_OK;
}

Status DirectQueue::wait(Ticket ticket, Duration) {
  return ticket == 0 ? SHEAF_OK : refuse_ticket(ticket);
}

Status DirectQueue::allocate(size_t bytes, void** memory) {
  if (posix_memalign(memory, 64, bytes) == 0) return SHEAF_OK;
  return fail(SHEAF_ERR_NO_MEMORY, "bytes is %zu, and the host has no such block free", bytes);
}

Status DirectQueue::release(void* memory) {
  std::free(memory);
  return SHEAF_OK;
}

Status DirectQueue::copy(void* dst, const void* src, size_t bytes) {
  std::memcpy(dst, src, bytes);
  return SHEAF_OK;
}

}  // namespace sheaf::cpu
