// Sends whole buffers from the ranks that hold them to the ranks that own them.
#pragma once

#include "stream.h"

namespace sheaf::checkpoint {

// A range of a stream, and the rank at the other end.
struct Shipment {
  int peer;
  Stream* stream;
  uint64_t offset;
  uint64_t end;
};

// Collective. Ranks may send to each other, in a ring, or to themselves. A failure is left in the
// `outcome` of the rank that met it, and what was written is then not to be trusted on any.
void transfer(const Comm& job, const std::vector<Shipment>& outgoing,
              const std::optional<Shipment>& incoming, const Progress& progress, Outcome* outcome);

}  // namespace sheaf::checkpoint
