/* A profiler that counts allreduces. With AS_GPU_MPI it stands for an MPI that can read a GPU's
 * memory, and for that GPU's driver. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>

static int calls;

#ifdef AS_GPU_MPI
int PMPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm) {
  int (*next)(const void*, void*, int, MPI_Datatype, MPI_Op, MPI_Comm) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, "PMPI_Allreduce");
  ++calls;
  mprotect(recvbuf, 1, PROT_READ | PROT_WRITE);
  return next(sendbuf, recvbuf, count, datatype, op, comm);
}
#endif

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
#ifndef AS_GPU_MPI
  ++calls;
#endif
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void) {
  printf("it saw %d\n", calls);
  return PMPI_Finalize();
}
