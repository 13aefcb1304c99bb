#include "gpu/runtime/event_ring.h"

namespace sheaf::gpu {

Status EventRing::record(NativeStream stream, Ticket ticket) {
  if (spare_.empty()) SHEAF_TRY(update());
  if (spare_.empty()) {
    std::list<Entry> created(1);
    SHEAF_TRY(create_native_event(&created.front().event));
    spare_.swap(created);
  }
  SHEAF_TRY(SHEAF_RUNTIME(EventRecord, spare_.front().event.get(), stream));
  spare_.front().ticket = ticket;
  pending_.splice(pending_.end(), spare_, spare_.begin());
  return SHEAF_OK;
}

Status EventRing::update(Ticket wanted) {
  while (done_ < wanted && !pending_.empty()) {
    const Status status = query(pending_.front().event.get());
    // A query that is refused for a capture of some other stream says nothing of this one.
    if (status == SHEAF_IN_PROGRESS || status == SHEAF_ERR_UNSUPPORTED) break;
    SHEAF_TRY(status);
    done_ = pending_.front().ticket;
    spare_.splice(spare_.end(), pending_, pending_.begin());
  }
  return SHEAF_OK;
}

Status EventRing::make_wait(NativeStream other, Ticket ticket) const {
  if (ticket <= done_) return SHEAF_OK;
  for (const Entry& entry : pending_) {
    if (entry.ticket < ticket) continue;
    return SHEAF_RUNTIME(StreamWaitEvent, other, entry.event.get(), 0);
  }
  return refuse_ticket(ticket);
}

}  // namespace sheaf::gpu
