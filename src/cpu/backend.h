// The CPU back end: work runs on the calling thread, and is done on return.
#pragma once

#include "core/backend.h"

namespace sheaf::cpu {

class HostStream final : public Stream {
 public:
  Status reduce(const Fold& fold, const Listed& sources) override;
  Status reduce(const Fold& fold, const Strided& sources) override;
  Status mark(Ticket* ticket) override;
  Status test(Ticket ticket) override;
  Status sync() override { return SHEAF_OK; }
  Status allocate(size_t bytes, void** memory) override;
  Status release(void* memory) override;
  Status copy(void* dst, const void* src, size_t bytes) override;
};

const Backend& backend();

Status isa_name(const char** name);

}  // namespace sheaf::cpu
