/* Four forked processes average their buffers through a group. */
#define _GNU_SOURCE

#include <pthread.h>
#include <sheaf/sheaf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kRanks = 4, kCount = 100000 };

/* A collectives library has an allgather of its own. This one is a board that fork shares. */
typedef struct {
  pthread_barrier_t barrier;
  char bytes[4096];
} Board;

static Board* board;
static unsigned rank;

static int exchange(const void* mine, void* all, size_t bytes, void* context) {
  (void)context;
  if (kRanks * bytes > sizeof board->bytes) return 1;
  memcpy(board->bytes + rank * bytes, mine, bytes);
  pthread_barrier_wait(&board->barrier);
  memcpy(all, board->bytes, kRanks * bytes);
  pthread_barrier_wait(&board->barrier);
  return 0;
}

static int run_rank(void) {
  static float values[kCount];
  for (size_t i = 0; i < kCount; ++i) values[i] = (float)(rank + 1);

  const sheaf_group_params_t params = {
      .size = sizeof params, .rank = rank, .ranks = kRanks, .exchange = exchange};
  sheaf_group_t* group = NULL;
  sheaf_status_t status = sheaf_group_create(&params, &group);
  if (status == SHEAF_OK)
    status = sheaf_group_allreduce(group, values, values, kCount, SHEAF_FLOAT32, SHEAF_AVG, 1.0);
  sheaf_group_destroy(group);
  if (status != SHEAF_OK) {
    fprintf(stderr, "rank %u: %s\n", rank, sheaf_last_error());
    return 1;
  }
  printf("rank %u has %g\n", rank, values[kCount - 1]); /* 2.5 */
  return 0;
}

int main(void) {
  board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (board == MAP_FAILED) return 1;
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&board->barrier, &shared, kRanks);

  for (rank = 0; rank < kRanks; ++rank) {
    const pid_t child = fork();
    if (child <= 0) return child < 0 ? 1 : run_rank();
  }
  int failures = 0;
  for (int status = 0; wait(&status) > 0;) failures += status != 0;
  return failures != 0;
}
