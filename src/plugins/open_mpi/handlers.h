// The calls that Open MPI makes for the local step of a reduction.
#pragma once

#include <sheaf/sheaf.h>

#include "layout.h"
#include "plugins/report.h"

namespace sheaf::open_mpi {

constexpr char kRoute[] = "Open MPI op";
constexpr size_t kTypes = SHEAF_COMPLEX128 + 1;

// A module, and after it what its handlers need.
struct OwnModule : Module {
  sheaf_op_t sheaf_op;
  // By Sheaf's type: Open MPI's plain loop for the C type of that name. It is right where its loop
  // for unsigned long and its vector code are not.
  Handler stock[kTypes];
  // MPI_OFFSET, which is signed, though Open MPI gives it the slot of uint64_t.
  const Datatype* offset;
  // By slot, for the pairs that stay with Open MPI and are only counted.
  Handler left[kMaxSlots];
};

// It takes an OwnModule, and counts its tasks if the tally is kept. Null leaves the pair to Open
// MPI.
Handler handler_for(sheaf_dtype_t dtype, sheaf_op_t op);

// Counts a call as passed on, and makes it to the slot's `left` handler.
Handler counting_handler(size_t slot);

extern plugins::Tally tally;

}  // namespace sheaf::open_mpi
