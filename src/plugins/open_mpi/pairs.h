// Which pairs of type and operator Sheaf takes over.
#pragma once

#include "handlers.h"
#include "host.h"

namespace sheaf::open_mpi {

// Fills in the module's handlers. `op` has those that Open MPI would use without Sheaf.
void install_pairs(const Host& host, const Operator& op, OwnModule* module);

}  // namespace sheaf::open_mpi
