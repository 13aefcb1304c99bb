// Tickets on a GPU stream: a count, and an event for each ticket not yet seen to be done.
#pragma once

#include <list>
#include <mutex>

#include "core/backend.h"
#include "gpu/runtime.h"

namespace sheaf::gpu {

// Thread-safe. The caller has made the device current.
class Tickets {
 public:
  Tickets() = default;
  Tickets(const Tickets&) = delete;
  Tickets& operator=(const Tickets&) = delete;
  ~Tickets();

  Status issue(NativeStream stream, Ticket* ticket);
  Status test(Ticket ticket);

 private:
  // Moves finished events to the spares, up to that of `ticket`.
  Status retire(Ticket ticket);

  std::mutex mutex_;
  Ticket done_ = 0;
  std::list<Event> pending_;  // for tickets done_ + 1 and on
  std::list<Event> spare_;
};

}  // namespace sheaf::gpu
