// Sends whole buffers from the ranks that hold them to the ranks that own them.
#pragma once

#include "buffer.h"

namespace sheaf::mpi {

// The bytes of a buffer from `offset` on, and the rank at the other end.
struct Parcel {
  int peer;
  Buffer buffer;
  uint64_t offset;
};

// Collective. Ranks may send to each other, in a ring, or to themselves. A failure is left in the
// `outcome` of the rank that met it, and what was written is then not to be trusted on any.
void transfer(const Comm& job, const std::vector<Parcel>& outgoing,
              const std::optional<Parcel>& incoming, const Progress& progress, Outcome* outcome);

}  // namespace sheaf::mpi
