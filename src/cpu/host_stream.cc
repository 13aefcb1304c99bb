#include "cpu/host_stream.h"

#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/float_mode.h"
#include "cpu/machine.h"

namespace sheaf::cpu {
namespace {

template <class Sources>
Status run(const Fold& fold, const Sources& sources, Counters* counters) {
  const Machine& chosen = machine();
  SHEAF_TRY(chosen.bad_setting.report());
  if (counters != nullptr) counters->add_work(1, fold.bytes);
  const DefaultFloatMode mode;
  chosen.kernels(Sources{})[fold.reduction](fold, sources, 0, chosen.traffic(fold, sources));
  return SHEAF_OK;
}

// The kernels read the caller's pointer array as they go, so it must survive their stores.
[[gnu::cold, gnu::noinline]] Status run_with_copied_list(const Fold& fold, const Listed& sources,
                                                         Counters* counters) {
  const std::vector<const void*> list(sources.pointers, sources.pointers + fold.n_sources);
  return run(fold, Listed{list.data()}, counters);
}

}  // namespace

Status HostStream::reduce(const Fold& fold, const Listed& sources) {
  const auto list = reinterpret_cast<uintptr_t>(sources.pointers);
  const auto dst = reinterpret_cast<uintptr_t>(fold.dst);
  const bool list_in_dst = list < dst + fold.bytes && dst < list + fold.n_sources * sizeof(void*);
  return list_in_dst ? run_with_copied_list(fold, sources, counters_)
                     : run(fold, sources, counters_);
}

Status HostStream::reduce(const Fold& fold, const Strided& sources) {
  return run(fold, sources, counters_);
}

Status HostStream::reduce(Tasks batch) {
  for (const Task& task : batch) {
    SHEAF_TRY(with_sources(task, [&](auto sources) { return run(task.fold, sources, counters_); }));
  }
  return SHEAF_OK;
}

Status HostStream::code(const Coding& task) {
  SHEAF_TRY(machine().bad_setting.report());
  if (counters_ != nullptr) counters_->add_work(1, task.bytes_written());
  begin_coding(task);
  run_coding(task, 0, task.stripes * task.bytes);
  return SHEAF_OK;
}

// Whatever has been posted is done, so one ticket serves for ever.
Status HostStream::mark(Ticket* ticket) {
  *ticket = 0;
  return SHEAF_OK;
}

Status HostStream::wait(Ticket ticket, Duration) {
  return ticket == 0 ? SHEAF_OK : refuse_ticket(ticket);
}

Status HostStream::allocate(size_t bytes, void** memory) {
  if (posix_memalign(memory, 64, bytes) == 0) return SHEAF_OK;
  return fail(SHEAF_ERR_NO_MEMORY, "bytes is %zu, and the host has no such block free", bytes);
}

Status HostStream::release(void* memory) {
  std::free(memory);
  return SHEAF_OK;
}

Status HostStream::copy(void* dst, const void* src, size_t bytes) {
  std::memcpy(dst, src, bytes);
  return SHEAF_OK;
}

}  // namespace sheaf::cpu
