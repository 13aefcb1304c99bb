#include "cpu/host_stream.h"

#include <cstdlib>
#include <cstring>
#include <vector>

namespace sheaf::cpu {

Status fold_with_copied_list(const Fold& fold, const Listed& sources) {
  return guarded([&] {
    const std::vector<const void*> list(sources.pointers, sources.pointers + fold.n_sources);
    return run_kernel(fold, Listed{list.data()});
  });
}

template <class Sources>
Status HostStream::run(const Fold& fold, const Sources& sources) {
  SHEAF_TRY(fold_here(fold, sources));
  if (counters_ != nullptr) counters_->add_work(1, fold.bytes);
  return SHEAF_OK;
}

Status HostStream::reduce(const Fold& fold, const Listed& sources) { return run(fold, sources); }
Status HostStream::reduce(const Fold& fold, const Strided& sources) { return run(fold, sources); }

Status HostStream::reduce(Tasks batch) {
  for (const Task& task : batch) {
    SHEAF_TRY(with_sources(task, [&](auto sources) { return run(task.fold, sources); }));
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
