/* An ordinary MPI program that prints "NAME SECONDS" for each call that it times. On one rank it
 * times MPI_Reduce_local of every type and operator, and on more, MPI_Allreduce. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>

#include <mpi-ext.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMaxBytes = 64 << 20, kTurns = 5 };

/* Every element is 1, which keeps repeated sums and products clear of infinities and subnormals. */
typedef struct {
  MPI_Datatype type;
  uint64_t one;
} Type;

static int rank, ranks;
static char *input, *output;

static double time_calls(int calls, int count, MPI_Datatype type, MPI_Op op) {
  if (ranks > 1) MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; ++i) {
    const int error = ranks > 1 ? MPI_Allreduce(input, output, count, type, op, MPI_COMM_WORLD)
                                : MPI_Reduce_local(input, output, count, type, op);
    if (error != MPI_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  double seconds = MPI_Wtime() - start;
  if (ranks > 1) MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return seconds;
}

/* The best of a few turns of a millisecond or more. */
static void measure(Type type, MPI_Op op, const char* op_name, int bytes) {
  char name[MPI_MAX_OBJECT_NAME];
  int size = 0, length = 0, calls = 1;
  MPI_Type_size(type.type, &size);
  MPI_Type_get_name(type.type, name, &length);
  memset(input, 0, size);
  memcpy(input, &type.one, size < 8 ? size : 8);
  for (int filled = size; filled < bytes; filled *= 2) memcpy(input + filled, input, filled);
  memcpy(output, input, bytes);
  double best = 0;
  while ((best = time_calls(calls, bytes / size, type.type, op)) < 1e-3) calls *= 2;
  for (int turn = 1; turn < (best < 0.02 ? kTurns : 2); ++turn) {
    const double seconds = time_calls(calls, bytes / size, type.type, op);
    best = seconds < best ? seconds : best;
  }
  if (rank == 0)
    printf("%s/%s/%s/%d %g\n", ranks > 1 ? "allreduce" : "local", name + 4, op_name, bytes,
           best / calls);
}

static const uint64_t kHalf = 0x3C00, kFloat = 0x3F800000, kDouble = 0x3FF0000000000000;

static void measure_local_steps(void) {
  const Type types[] = {
      {MPI_INT8_T, 1},
      {MPI_INT16_T, 1},
      {MPI_INT32_T, 1},
      {MPI_INT64_T, 1},
      {MPI_UINT8_T, 1},
      {MPI_UINT16_T, 1},
      {MPI_UINT32_T, 1},
      {MPI_UINT64_T, 1},
      {MPI_LONG, 1},
      {MPI_UNSIGNED_LONG, 1},
      {MPI_BYTE, 1},
      {MPI_C_BOOL, 1},
      {MPI_INTEGER, 1},
      {MPI_LOGICAL, 1},
      {MPI_FLOAT, kFloat},
      {MPI_DOUBLE, kDouble},
      {MPI_REAL, kFloat},
      {MPI_DOUBLE_PRECISION, kDouble},
      {MPI_C_FLOAT_COMPLEX, kFloat},
      {MPI_C_DOUBLE_COMPLEX, kDouble},
#ifdef MPIX_C_FLOAT16
      {MPIX_C_FLOAT16, kHalf},
#endif
  };
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                        MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  const char* const names[] = {"sum", "prod", "min",  "max", "land",
                               "lor", "lxor", "band", "bor", "bxor"};
  const int sizes[] = {16, 8 << 10, 256 << 10, 16 << 20};
  for (size_t t = 0; t < sizeof types / sizeof *types; ++t) {
    for (size_t o = 0; o < sizeof names / sizeof *names; ++o) {
      if (MPI_Reduce_local(input, output, 1, types[t].type, ops[o]) != MPI_SUCCESS) continue;
      for (size_t s = 0; s < sizeof sizes / sizeof *sizes; ++s)
        measure(types[t], ops[o], names[o], sizes[s]);
    }
  }
}

static void measure_allreduces(void) {
  const Type float32 = {MPI_FLOAT, kFloat};
  for (int bytes = 8; bytes < kMaxBytes; bytes *= 4) measure(float32, MPI_SUM, "sum", bytes);
  measure(float32, MPI_SUM, "sum", kMaxBytes);
  measure((Type){MPI_DOUBLE_PRECISION, kDouble}, MPI_SUM, "sum", 1 << 20);
  measure((Type){MPI_C_BOOL, 1}, MPI_LOR, "lor", 1 << 20);
#ifdef MPIX_C_FLOAT16
  measure((Type){MPIX_C_FLOAT16, kHalf}, MPI_SUM, "sum", 1 << 20);
#endif
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  /* So that an operator which does not fit a type is only refused. */
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  input = calloc(kMaxBytes, 1);
  output = calloc(kMaxBytes, 1);
  if (input == NULL || output == NULL) exit(1); /* NOLINT(concurrency-mt-unsafe) */
  ranks > 1 ? measure_allreduces() : measure_local_steps();
  return MPI_Finalize();
}
