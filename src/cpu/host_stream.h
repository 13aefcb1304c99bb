// Work on the calling thread, which is done on return.
#pragma once

#include "core/counters.h"
#include "core/stream.h"

namespace sheaf::cpu {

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
  Counters* counters_;
};

}  // namespace sheaf::cpu
