// What an executor thread drives: CPU workers, GPU launches or a resident kernel.
#pragma once

#include "core/stream.h"
#include "core/trace.h"

namespace sheaf {

struct EngineOptions {
  int device;
  unsigned workers;  // 0 is the engine's default
  bool resident;
  Duration resident_idle;
  Duration resident_lifetime;
  SHEAF_TRACED(bool is_traced = false;)
};

// Takes work in order. `reached` is the ticket that is done once that work is, and never falls.
// Any error from these calls is the end of the engine. Destroying it waits for work it has started.
class Engine {
 public:
  struct Pace {
    Duration spin;       // how long the thread polls before it sleeps
    size_t round_bytes;  // how much the tasks may read before progress is reported
  };

  virtual ~Engine() = default;

  virtual Pace pace() const = 0;

  // ---- For the executor thread ----

  // Its first call.
  virtual Status attach() = 0;
  // These keep no reference to their argument. With `may_defer`, SHEAF_IN_PROGRESS means that there
  // is no room yet: poll, then ask again.
  virtual Status run(const Task& task, Ticket reached, bool may_defer) = 0;
  virtual Status run(const Coding& task, Ticket reached, bool may_defer) = 0;
  // Later work waits for the event. A perishable one may be deferred even without `may_defer`.
  virtual Status follow(const Event& event, Ticket reached, bool may_defer) = 0;
  // Starts whatever was held back, and gives the latest ticket that is done.
  virtual Status poll(Ticket* done) = 0;

  // ---- For any thread. An error here concerns one call, unless it is SHEAF_ERR_DEVICE. ----

  // `poll` has been called since the ticket's work was taken.
  virtual Status hold_stream(Ticket ticket, void* native_stream) = 0;
  // For memory calls. It is not ordered with the engine's work.
  virtual Stream& side_stream() = 0;
};

}  // namespace sheaf
