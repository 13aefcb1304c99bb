// MPI_Reduce_local, in a module of its own so that the benchmarks start on a host without MPI.
#include <mpi.h>
#include <sheaf/sheaf.h>

#include <cstdlib>

extern "C" SHEAF_API int sheaf_bench_mpi_sum(const void* in, void* inout, int count,
                                             sheaf_dtype_t dtype) {
  static const int started = [] {
    // One process has no use for a network. NOLINTBEGIN(concurrency-mt-unsafe)
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    setenv("OMPI_MCA_osc", "sm", 1);
    // NOLINTEND(concurrency-mt-unsafe)
    return MPI_Init(nullptr, nullptr);
  }();
  if (started != MPI_SUCCESS) return started;
  auto type = dtype == SHEAF_FLOAT32   ? MPI_FLOAT
              : dtype == SHEAF_FLOAT64 ? MPI_DOUBLE
                                       : MPI_INT32_T;
  return MPI_Reduce_local(in, inout, count, type, MPI_SUM);
}
