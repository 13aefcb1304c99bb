/* Solves a Poisson problem on a grid with halos by conjugate gradients, over MPI. With exact totals
 * for its dot products, every iterate has the same bits on any number of ranks.
 * usage: mpirun -np RANKS conjugate_gradients [--plain] */
#include <mpi.h>
#include <sheaf/sheaf.h>
#include <stdio.h>
#include <string.h>

enum { kSide = 96, kWidth = kSide + 2, kIterations = 150 };

/* A rank has some rows of the grid, numbered from 1, with a halo of one cell all round. */
typedef double Grid[kWidth][kWidth];
static Grid solution, residual, direction, product;
static int rank, ranks, rows, is_plain;

static void must(sheaf_status_t status) {
  if (status == SHEAF_OK) return;
  fprintf(stderr, "%s\n", sheaf_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static double exact_dot(Grid x, Grid y) {
  sheaf_total_t total = {{0}};
  double dot;
  must(sheaf_total_add_strided(NULL, &total, &x[1][1], &y[1][1], rows, sizeof x[0], kSide,
                               SHEAF_FLOAT64));
  MPI_Allreduce(MPI_IN_PLACE, total.words, SHEAF_TOTAL_WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  must(sheaf_total_round(&total, SHEAF_FLOAT64, &dot));
  return dot;
}

static double plain_dot(Grid x, Grid y) {
  double dot = 0;
  for (int i = 1; i <= rows; ++i) {
    for (int j = 1; j <= kSide; ++j) dot += x[i][j] * y[i][j];
  }
  MPI_Allreduce(MPI_IN_PLACE, &dot, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return dot;
}

static double dot(Grid x, Grid y) { return is_plain ? plain_dot(x, y) : exact_dot(x, y); }

static void apply_laplacian(Grid x, Grid result) {
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(x[1], kWidth, MPI_DOUBLE, above, 0, x[rows + 1], kWidth, MPI_DOUBLE, below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(x[rows], kWidth, MPI_DOUBLE, below, 0, x[0], kWidth, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 1; i <= rows; ++i) {
    for (int j = 1; j <= kSide; ++j)
      result[i][j] = 4 * x[i][j] - x[i - 1][j] - x[i + 1][j] - x[i][j - 1] - x[i][j + 1];
  }
}

/* result = x + factor * y */
static void combine(Grid result, Grid x, double factor, Grid y) {
  for (int i = 1; i <= rows; ++i) {
    for (int j = 1; j <= kSide; ++j) result[i][j] = x[i][j] + factor * y[i][j];
  }
}

/* A hash of every bit of the whole grid, however that is split. */
static uint64_t hash_of(Grid x, int first_row) {
  uint64_t hash = 0;
  for (int i = 1; i <= rows; ++i) {
    for (int j = 1; j <= kSide; ++j) {
      uint64_t bits;
      memcpy(&bits, &x[i][j], sizeof bits);
      hash += bits * (2 * (uint64_t)((first_row + i) * kWidth + j) + 1);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &hash, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return hash;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  is_plain = argc == 2 && strcmp(argv[1], "--plain") == 0;
  if (argc != 1 + is_plain || ranks > kSide) {
    if (rank == 0)
      fprintf(stderr, "usage: conjugate_gradients [--plain], on up to %d ranks\n", kSide);
    MPI_Finalize();
    return 2;
  }
  const int first_row = kSide * rank / ranks;
  rows = kSide * (rank + 1) / ranks - first_row;
  for (int i = 1; i <= rows; ++i) {
    for (int j = 1; j <= kSide; ++j)
      direction[i][j] = residual[i][j] = 1.0 / (1 + (first_row + i) * j % 17);
  }

  double squared = dot(residual, residual);
  for (int iteration = 1; iteration <= kIterations; ++iteration) {
    apply_laplacian(direction, product);
    const double step = squared / dot(direction, product);
    const double before = squared;
    combine(solution, solution, step, direction);
    combine(residual, residual, -step, product);
    squared = dot(residual, residual);
    combine(direction, residual, squared / before, direction);
    const unsigned long long hash = hash_of(solution, first_row);
    if (rank == 0)
      printf("%3d: squared residual %.17g, iterate %016llx\n", iteration, squared, hash);
  }
  MPI_Finalize();
  return 0;
}
