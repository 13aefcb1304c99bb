// Open MPI's options. What the user has set always stands.
#pragma once

#include "system.h"

namespace sheaf::run {

// Adds a folder to those where the Open MPI of that library looks for components.
void add_component_folder(const Path& libmpi, const Path& components);

bool is_ucc_on_in_open_mpi(const Path& libmpi);
// Makes Open MPI give its reductions to UCC.
void turn_on_ucc_in_open_mpi();

}  // namespace sheaf::run
