// Work in order on one device, and the things that order it with the caller's own GPU streams.
#pragma once

#include <memory>

#include "core/coding.h"
#include "core/error.h"
#include "core/patience.h"
#include "core/task.h"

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
  virtual bool is_perishable() const = 0;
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
// SHEAF_ERR_DEVICE means that the stream is lost; any other error concerns one call.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual Status reduce(const Fold& fold, const Listed& sources) = 0;
  virtual Status reduce(const Fold& fold, const Strided& sources) = 0;
  // No list lies in a payload.
  virtual Status reduce(Tasks batch) = 0;
  virtual Status code(const Coding& task) = 0;

  virtual Status mark(Ticket* ticket) = 0;
  // Gives SHEAF_IN_PROGRESS once the time is up.
  virtual Status wait(Ticket ticket, Duration most) = 0;
  virtual Status sync() = 0;

  // Later work here waits for the event.
  virtual Status follow(std::unique_ptr<Event> event) = 0;
  // Later work on the caller's stream waits for the ticket.
  virtual Status hold_stream(Ticket ticket, void* native_stream) = 0;

  virtual Status allocate(size_t bytes, void** memory) = 0;
  // Both follow the work posted so far, and are done on return.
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
