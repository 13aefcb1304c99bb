// Makes what the members of a group lack from what they have. To protect is to lack all parity.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "stream.h"

namespace sheaf::checkpoint {

// By member: SHEAF_MPI_DATA_LOST and SHEAF_MPI_PARITY_LOST.
using Lacks = std::vector<uint8_t>;

bool can_be_made(const Layout& layout, const Lacks& lacks);

struct Checksums {
  uint64_t data;
  uint64_t parity;  // after the header, which is left alone
};

// Collective over the group. A failure on one member stops them all soon, and is left in its
// `outcome`; what was written is then not to be trusted on any. Gives the checksums of what passed.
// It stops after the round that holds the first `max_bytes` of the data.
Checksums exchange(const Comm& group, const Header& header, const Lacks& lacks, Stream& data,
                   Stream& parity, const Progress& progress, Outcome* outcome,
                   uint64_t max_bytes = Header::kMaxData);

}  // namespace sheaf::checkpoint
