#include "cpu/backend.h"

#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/float_mode.h"
#include "cpu/machine.h"

namespace sheaf::cpu {
namespace {

template <class Sources>
bool in_place(const Fold& fold, const Sources& sources) {
  for (size_t j = 0; j < fold.n_sources; ++j) {
    if (source(sources, j) == fold.dst) return true;
  }
  return false;
}

template <class Sources>
Traffic choose_traffic(const Machine& chosen, const Fold& fold, const Sources& sources) {
  if (fold.bytes * (fold.n_sources + 1) < chosen.streaming_bytes) return Traffic::kCached;
  // In place, the loads have brought each line into the cache anyway.
  return in_place(fold, sources) ? Traffic::kCached : Traffic::kStreamed;
}

template <class Sources>
Status run(const Fold& fold, const Sources& sources) {
  const Machine& chosen = machine();
  SHEAF_TRY(chosen.bad_setting.report());
  const DefaultFloatMode mode;
  chosen.kernels(Sources{})[fold.reduction](fold, sources, choose_traffic(chosen, fold, sources));
  return SHEAF_OK;
}

// The kernels read the caller's pointer array as they go, so it must survive their stores.
[[gnu::cold, gnu::noinline]] Status run_with_copied_list(const Fold& fold, const Listed& sources) {
  const std::vector<const void*> list(sources.pointers, sources.pointers + fold.n_sources);
  return run(fold, Listed{list.data()});
}

class HostBackend final : public Backend {
 public:
  Status device_count(int* count) const override {
    SHEAF_TRY(machine().bad_setting.report());
    *count = 1;
    return SHEAF_OK;
  }
  Status current_device(int* device) const override {
    *device = 0;
    return SHEAF_OK;
  }
  Status device_name(int, char* name, size_t size) const override {
    processor_name(name, size);
    return SHEAF_OK;
  }
  Status open(int, void*, std::unique_ptr<Stream>* stream) const override {
    *stream = std::make_unique<HostStream>();
    return SHEAF_OK;
  }
};

}  // namespace

Status HostStream::reduce(const Fold& fold, const Listed& sources) {
  const auto list = reinterpret_cast<uintptr_t>(sources.pointers);
  const auto dst = reinterpret_cast<uintptr_t>(fold.dst);
  const bool list_in_dst = list < dst + fold.bytes && dst < list + fold.n_sources * sizeof(void*);
  return list_in_dst ? run_with_copied_list(fold, sources) : run(fold, sources);
}

Status HostStream::reduce(const Fold& fold, const Strided& sources) { return run(fold, sources); }

// Whatever has been posted is done, so one ticket serves for ever.
Status HostStream::mark(Ticket* ticket) {
  *ticket = 0;
  return SHEAF_OK;
}

Status HostStream::test(Ticket ticket) { return ticket == 0 ? SHEAF_OK : refuse_ticket(ticket); }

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

const Backend& backend() {
  static constexpr HostBackend kBackend;
  return kBackend;
}

Status isa_name(const char** name) {
  SHEAF_TRY(machine().bad_setting.report());
  *name = machine().isa;
  return SHEAF_OK;
}

}  // namespace sheaf::cpu
