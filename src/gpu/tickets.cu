#include "gpu/tickets.h"

namespace sheaf::gpu {

Tickets::~Tickets() {
  // Destroying an event that is still pending does not wait for it.
  spare_.splice(spare_.end(), pending_);
  for (Event event : spare_) static_cast<void>(SHEAF_GPU(EventDestroy)(event));
}

Status Tickets::issue(NativeStream stream, Ticket* ticket) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (spare_.empty()) SHEAF_TRY(retire(done_ + pending_.size()));
  if (spare_.empty()) {
    std::list<Event> created(1);
    SHEAF_TRY(SHEAF_RUNTIME(EventCreateWithFlags, &created.front(), SHEAF_GPU(EventDisableTiming)));
    spare_.swap(created);
  }
  SHEAF_TRY(SHEAF_RUNTIME(EventRecord, spare_.front(), stream));
  pending_.splice(pending_.end(), spare_, spare_.begin());
  *ticket = done_ + pending_.size();
  return SHEAF_OK;
}

Status Tickets::test(Ticket ticket) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (ticket > done_ + pending_.size()) return refuse_ticket(ticket);
  SHEAF_TRY(retire(ticket));
  return ticket <= done_ ? SHEAF_OK : SHEAF_IN_PROGRESS;
}

Status Tickets::retire(Ticket ticket) {
  while (done_ < ticket) {
    const Error state = SHEAF_GPU(EventQuery)(pending_.front());
    if (state == SHEAF_GPU(ErrorNotReady)) break;
    SHEAF_TRY(check(state, "EventQuery"));
    spare_.splice(spare_.end(), pending_, pending_.begin());
    ++done_;
  }
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
