#pragma once

namespace sheaf::run {

// Makes Open MPI prefer its UCC collectives, except through options that the user has set.
void turn_on_ucc_collectives();

}  // namespace sheaf::run
