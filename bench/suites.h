// The groups of benchmarks.
#pragma once

#include "rig.h"

namespace sheaf::bench {

// 2, 4, 8 and 16 sources of 4 KiB, 32 KiB, 1 MiB and 32 MiB.
inline std::vector<Shape> reduce_grid(sheaf_dtype_t dtype, sheaf_op_t op) {
  std::vector<Shape> grid;
  for (const size_t bytes : {4 << 10, 32 << 10, 1 << 20, 32 << 20}) {
    for (const size_t n_sources : {2, 4, 8, 16}) grid.push_back({dtype, op, n_sources, bytes});
  }
  return grid;
}

// The rig outlives the run.
void register_layouts(Rig& rig);
void register_bandwidth(Rig& rig);
void register_coding(Rig& rig);
void register_custom(Rig& rig);
void register_executors(Rig& rig);
void register_mpi(Rig& rig);
void register_scaling(Rig& rig);
void register_sum(Rig& rig);
void register_sweep(Rig& rig, size_t bytes);  // of each source
void register_total(Rig& rig);
// Only in a build with ISA-L.
void register_isal(Rig& rig);
// Only in a build with UCC.
void register_ucc(Rig& rig);

}  // namespace sheaf::bench
