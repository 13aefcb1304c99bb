#pragma once

namespace sheaf::run {

// Makes MPICH 5 give its reductions to UCC, except through options that the user has set.
void turn_on_ucc_in_mpich();
bool is_ucc_on_in_mpich();

}  // namespace sheaf::run
