// What each of MPI's predefined pairs of datatype and operator is in Sheaf.
#pragma once

#include <mpi.h>
#include <sheaf/sheaf.h>

namespace sheaf::collectives {

struct Operation {
  // Copies elements, and leaves the gaps in and after them alone.
  void copy(void* dst, const void* src, size_t count) const;

  sheaf_dtype_t dtype;
  sheaf_op_t op;
  size_t extent;
  size_t alignment;
  // For a value and an int with a gap, as in MPI_DOUBLE_INT. Otherwise 0.
  size_t value_bytes;
  size_t index_offset;
};

// Gives nullptr for a pair that Sheaf lacks, or that MPI does not allow. MPI must be running.
const Operation* find_operation(MPI_Datatype datatype, MPI_Op op);

}  // namespace sheaf::collectives
