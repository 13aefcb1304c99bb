// Tickets on a GPU stream: an event for each one that is not yet seen to be done. Events are
// reused.
#pragma once

#include <list>

#include "core/work_queue.h"
#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

// Not thread-safe. The caller has made the device current.
class EventRing {
 public:
  Ticket done() const { return done_; }
  Ticket latest() const { return pending_.empty() ? done_ : pending_.back().ticket; }
  size_t pending() const { return pending_.size(); }

  // The ticket is done once the stream gets this far. Tickets come in order.
  Status record(NativeStream stream, Ticket ticket);
  // Asks the device which tickets are done, up to `wanted`.
  Status update(Ticket wanted = UINT64_MAX);
  // Makes another stream wait for the earliest event that covers the ticket.
  Status make_wait(NativeStream other, Ticket ticket) const;

 private:
  struct Entry {
    OwnedEvent event;
    Ticket ticket = 0;
  };

  Ticket done_ = 0;
  std::list<Entry> pending_;
  std::list<Entry> spare_;
};

}  // namespace sheaf::gpu
