// A queue of work on one device, and the events and gates that order it with the caller's own GPU
// streams.
#pragma once

#include <memory>

#include "core/backoff.h"
#include "core/batch.h"
#include "core/error.h"

namespace sheaf {

using Ticket = sheaf_ticket_t;

// A point in one of the caller's streams.
class Event {
 public:
  virtual ~Event() = default;

  virtual Status record(void* native_stream) = 0;
  virtual Status test() const = 0;
  virtual void* native() const = 0;
  // Whether the event is of no use during a capture that its stream begins later.
  virtual bool is_temporary() const = 0;
};

// Holds one of the caller's streams from its creation until it is opened or destroyed.
class Gate {
 public:
  virtual ~Gate() = default;

  // SHEAF_OK once the stream has reached it.
  virtual Status test() const = 0;
  virtual void open() = 0;
};

// Any thread may post. Arguments are checked already, and no task or batch is empty.
// SHEAF_ERR_DEVICE means that the queue is lost; any other error concerns one call.
class WorkQueue {
 public:
  virtual ~WorkQueue() = default;

  // The lists of a batch of several tasks lie in no payload.
  virtual Status post(Batch tasks) = 0;

  virtual Status mark(Ticket* ticket) = 0;
  // Gives SHEAF_IN_PROGRESS once the time is up.
  virtual Status wait(Ticket ticket, Duration most) = 0;
  virtual Status sync() = 0;

  // Later work here waits for the event.
  virtual Status wait_event(std::unique_ptr<Event> event) = 0;
  // Later work on the caller's stream waits for the ticket.
  virtual Status stream_wait_ticket(Ticket ticket, void* native_stream) = 0;

  virtual Status allocate(size_t bytes, void** memory) = 0;
  // Both of these follow the work posted so far, and are done on return.
  virtual Status release(void* memory) = 0;
  virtual Status copy(void* dst, const void* src, size_t bytes) = 0;
};

inline Status refuse_ticket(Ticket ticket) {
  return fail(SHEAF_ERR_INVALID_ARG, "ticket is %llu, which this executor never issued",
              static_cast<unsigned long long>(ticket));
}

inline Status refuse_streams() {
  return fail(SHEAF_ERR_UNSUPPORTED,
              "ex runs on the CPU; streams, events and gates need a CUDA or HIP executor");
}

}  // namespace sheaf
