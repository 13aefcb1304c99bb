// What an executor thread drives: CPU workers, GPU launches or a persistent kernel.
#pragma once

#include <functional>

#include "core/work_queue.h"

namespace sheaf {

struct EngineOptions {
  int device;
  unsigned workers;  // 0 is the engine's default
  bool is_persistent;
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

  // The thread's first call. An engine that works on the thread itself calls `may_pause` now and
  // then during a long task, at moments when it touches no payload.
  virtual Status attach(std::function<void()> may_pause) = 0;
  // This keeps no reference to the task. With `may_defer`, SHEAF_IN_PROGRESS means that there is no
  // room yet: poll, then ask again.
  virtual Status run(const Task& task, Ticket reached, bool may_defer) = 0;
  // Later work waits for the event. A temporary one may be deferred even without `may_defer`.
  virtual Status wait_event(const Event& event, Ticket reached, bool may_defer) = 0;
  // Starts whatever was held back, and gives the latest ticket that is done.
  virtual Status poll(Ticket* done) = 0;

  // ---- For any thread. An error here concerns one call, unless it is SHEAF_ERR_DEVICE. ----

  // `poll` has been called since the ticket's work was taken.
  virtual Status stream_wait_ticket(Ticket ticket, void* native_stream) = 0;
  // The queue for memory calls, which is not ordered with the engine's work.
  virtual WorkQueue& memory_queue() = 0;
};

}  // namespace sheaf
