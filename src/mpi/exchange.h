// Makes what the members of a group lack from what they have. To protect is to lack all parity.
#pragma once

#include "buffer.h"

namespace sheaf::mpi {

// By member: SHEAF_MPI_DATA_LOST and SHEAF_MPI_PARITY_LOST.
using Lacks = std::vector<uint8_t>;

bool can_be_made(const Layout& layout, const Lacks& lacks);

struct Checksums {
  uint64_t data;
  uint64_t parity;  // after the header, which is left alone
};

// Collective over the group. A failure on one member stops them all soon, and is left in its
// `outcome`; what was written is then not to be trusted on any. Gives the checksums of what passed.
Checksums exchange(const Comm& group, const Header& header, const Lacks& lacks, const Buffer& data,
                   const Buffer& parity, const Progress& progress, Outcome* outcome);

}  // namespace sheaf::mpi
