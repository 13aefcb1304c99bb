// Tickets on a GPU stream: an event for each one that is not yet seen to be done.
#pragma once

#include <list>

#include "core/stream.h"
#include "gpu/runtime.h"

namespace sheaf::gpu {

// Not thread-safe. The caller has made the device current.
class Checkpoints {
 public:
  Ticket done() const { return done_; }
  Ticket latest() const { return pending_.empty() ? done_ : pending_.back().ticket; }
  size_t pending() const { return pending_.size(); }

  // The ticket is done once the stream gets this far. It is not before the latest.
  Status record(NativeStream stream, Ticket ticket);
  // Asks the device, up to that ticket.
  Status update(Ticket wanted = UINT64_MAX);
  // Makes another stream wait for the earliest checkpoint that covers the ticket.
  Status hold(NativeStream other, Ticket ticket) const;

 private:
  struct Checkpoint {
    OwnedEvent event;
    Ticket ticket = 0;
  };

  Ticket done_ = 0;
  std::list<Checkpoint> pending_;
  std::list<Checkpoint> spare_;
};

}  // namespace sheaf::gpu
