/* An ordinary MPI program that makes every collective call: blocking, nonblocking and persistent,
 * in place and not, and with derived types. Rank 0 prints a digest of every rank's result for each
 * call, so two runs can be compared. Its values are whole numbers, which any order keeps exact. */
#include <mpi.h>

#include <mpi-ext.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name) MPI_##name##_init
#else
#define PERSISTENT(name) MPIX_##name##_init
#endif

enum { kMaxRanks = 8, kMaxEach = 4000, kElements = kMaxRanks * kMaxEach };
typedef enum { kBlocking, kNonblocking, kPersistent } Way;

static int rank, ranks;
static Way way;
static long mine[kElements], result[kElements];
static char variant[64];

static void fill(void) {
  for (int i = 0; i < kElements; ++i) {
    mine[i] = (i * 7 + rank * 1000) % 5003;
    result[i] = (i * 3 + rank) % 11;
  }
}

/* By point-to-point calls, so that the verdict rests on no collective. */
static void print_digest(const char* name) {
  uint64_t digest = 0;
  for (int i = 0; i < kElements; ++i) digest = digest * 1099511628211U + (uint64_t)result[i];
  if (rank != 0) MPI_Send(&digest, 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  printf("%s, %s: %016llx", name, variant, (unsigned long long)digest);
  for (int r = 1; r < ranks; ++r) {
    MPI_Recv(&digest, 1, MPI_UINT64_T, r, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf(" %016llx", (unsigned long long)digest);
  }
  printf("\n");
}

static void finish(MPI_Request* request) {
  if (way == kPersistent) MPI_Start(request);
  MPI_Wait(request, MPI_STATUS_IGNORE);
  if (way == kPersistent) MPI_Request_free(request);
}

/* Only the first `defined` elements of the result count, since MPI may leave anything in the rest.
 */
#define CALL(defined, Name, name, ...)                                               \
  do {                                                                               \
    MPI_Request request = MPI_REQUEST_NULL;                                          \
    fill();                                                                          \
    if (way == kBlocking) MPI_##Name(__VA_ARGS__);                                   \
    if (way == kNonblocking) MPI_I##name(__VA_ARGS__, &request);                     \
    if (way == kPersistent) PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, &request);  \
    finish(&request);                                                                \
    memset(result + (defined), 0, (kElements - (size_t)(defined)) * sizeof *result); \
    print_digest(#Name);                                                             \
  } while (0)

static void reduce(int each, int is_in_place, MPI_Datatype type, MPI_Op op) {
  const int all = each * ranks;
  const int root = ranks - 1;
  const void* from = is_in_place ? MPI_IN_PLACE : mine;
  int counts[kMaxRanks];
  for (int r = 0; r < ranks; ++r) counts[r] = each;
  CALL(all, Allreduce, allreduce, from, result, all, type, op, MPI_COMM_WORLD);
  CALL(rank == root ? all : 0, Reduce, reduce, rank == root ? from : mine, result, all, type, op,
       root, MPI_COMM_WORLD);
  CALL(each, Reduce_scatter, reduce_scatter, from, result, counts, type, op, MPI_COMM_WORLD);
  CALL(each, Reduce_scatter_block, reduce_scatter_block, from, result, each, type, op,
       MPI_COMM_WORLD);
  CALL(all, Scan, scan, from, result, all, type, op, MPI_COMM_WORLD);
  CALL(rank != 0 ? all : 0, Exscan, exscan, from, result, all, type, op, MPI_COMM_WORLD);
}

/* Ranks describe the same four longs differently, and change sides from one way to the next. */
static void move(int each, int is_in_place, MPI_Datatype four, MPI_Comm ring) {
  const int is_derived = (rank + way) % 2;
  MPI_Datatype type = is_derived ? four : MPI_LONG;
  const int n = is_derived ? each / 4 : each;
  const int root = 1;
  const void* from = is_in_place ? MPI_IN_PLACE : mine;
  const void* to_root = rank == root ? from : mine;
  void* from_root = rank == root && is_in_place ? MPI_IN_PLACE : result;
  int counts[kMaxRanks], starts[kMaxRanks], offsets[kMaxRanks];
  MPI_Aint addresses[kMaxRanks];
  MPI_Datatype types[kMaxRanks];
  for (int r = 0; r < kMaxRanks; ++r) {
    counts[r] = n;
    starts[r] = r * n;
    addresses[r] = offsets[r] = r * each * (int)sizeof(long);
    types[r] = type;
  }
  MPI_Comm world = MPI_COMM_WORLD;
  CALL(0, Barrier, barrier, world);
  CALL(kElements, Bcast, bcast, result, n, type, root, world);
  CALL(kElements, Gather, gather, to_root, n, type, result, n, type, root, world);
  CALL(kElements, Gatherv, gatherv, to_root, n, type, result, counts, starts, type, root, world);
  CALL(kElements, Scatter, scatter, mine, n, type, from_root, n, type, root, world);
  CALL(kElements, Scatterv, scatterv, mine, counts, starts, type, from_root, n, type, root, world);
  CALL(kElements, Allgather, allgather, from, n, type, result, n, type, world);
  CALL(kElements, Allgatherv, allgatherv, from, n, type, result, counts, starts, type, world);
  CALL(kElements, Alltoall, alltoall, from, n, type, result, n, type, world);
  CALL(kElements, Alltoallv, alltoallv, from, counts, starts, type, result, counts, starts, type,
       world);
  CALL(kElements, Alltoallw, alltoallw, from, counts, offsets, types, result, counts, offsets,
       types, world);
  if (is_in_place) return;
  CALL(kElements, Neighbor_allgather, neighbor_allgather, mine, n, type, result, n, type, ring);
  CALL(kElements, Neighbor_allgatherv, neighbor_allgatherv, mine, n, type, result, counts, starts,
       type, ring);
  CALL(kElements, Neighbor_alltoall, neighbor_alltoall, mine, n, type, result, n, type, ring);
  CALL(kElements, Neighbor_alltoallv, neighbor_alltoallv, mine, counts, starts, type, result,
       counts, starts, type, ring);
  CALL(kElements, Neighbor_alltoallw, neighbor_alltoallw, mine, counts, addresses, types, result,
       counts, addresses, types, ring);
}

/* Every rank adds to rank 0's window, in runs with gaps between. */
static void accumulate(void) {
  MPI_Win window;
  MPI_Datatype runs;
  long* shared = NULL;
  MPI_Type_vector(100, 40, 60, MPI_LONG, &runs);
  MPI_Type_commit(&runs);
  MPI_Win_allocate(sizeof result, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
  fill();
  memcpy(shared, result, sizeof result);
  MPI_Win_fence(0, window);
  MPI_Accumulate(mine, 4000, MPI_LONG, 0, 0, 1, runs, MPI_SUM, window);
  MPI_Accumulate(mine, 500, MPI_LONG, 0, 7000, 500, MPI_LONG, MPI_MAX, window);
  MPI_Win_fence(0, window);
  memcpy(result, shared, sizeof result);
  print_digest("Accumulate");
  MPI_Win_free(&window);
  MPI_Type_free(&runs);
}

static void add_longs(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((long*)inout)[i] += ((const long*)in)[i];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2 || ranks > kMaxRanks) MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Datatype four, one;
  MPI_Comm ring;
  MPI_Op own_sum;
  const int is_periodic = ranks > 2;
  MPI_Type_contiguous(4, MPI_LONG, &four);
  MPI_Type_contiguous(1, MPI_LONG, &one);
  MPI_Type_commit(&four);
  MPI_Type_commit(&one);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &is_periodic, 0, &ring);
  MPI_Op_create(add_longs, 1, &own_sum);

  for (int each = 4; each <= kMaxEach; each *= 1000) {
    for (int turn = 0; turn < 6; ++turn) {
      way = (Way)(turn / 2);
      snprintf(variant, sizeof variant, "way %d, %d each%s", way, each,
               turn % 2 ? ", in place" : "");
      reduce(each, turn % 2, MPI_LONG, each == 4 ? MPI_MAX : MPI_SUM);
      reduce(each, turn % 2, one, own_sum);
      move(each, turn % 2, four, ring);
    }
  }
  accumulate();
  if (rank == 0) printf("the end\n");
  MPI_Finalize();
  return 0;
}
