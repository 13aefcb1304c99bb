/* A ring allreduce that averages, among threads that stand for ranks.
 *
 * It calls Sheaf as a collectives library would: an executor for each rank, a reduction in place
 * for each chunk that arrives, the scaling folded into the last one, and a ticket that the progress
 * loop polls. A copy and a barrier stand for the network. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <sched.h>
#include <sheaf/sheaf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMaxRanks = 64, kMaxElements = 1 << 30 };

typedef struct {
  size_t rank;
  sheaf_executor_t* ex;
  float* data;  /* on the executor's device */
  float* inbox; /* where the chunk from the rank before arrives */
  size_t wrong;
} Rank;

static sheaf_backend_t backend = SHEAF_CPU;
static size_t n_ranks = 4;
static size_t count = 1000003;
static Rank ranks[kMaxRanks];
static pthread_barrier_t barrier;

static void die(const char* message) {
  fprintf(stderr, "ring_allreduce: %s\n", message);
  _Exit(1); /* other ranks are still running */
}

static void must(sheaf_status_t status) {
  if (status != SHEAF_OK) die(sheaf_last_error());
}

static size_t chunk_start(size_t chunk) { return count * chunk / n_ranks; }
static size_t chunk_count(size_t chunk) { return chunk_start(chunk + 1) - chunk_start(chunk); }

/* The chunk that reaches `self` at a step: each travels once round the ring, and then again. */
static size_t chunk_at(const Rank* self, size_t step) {
  return (self->rank + 2 * n_ranks - 1 - step) % n_ranks;
}

static void receive(const Rank* self, size_t chunk, float* into) {
  const Rank* before = &ranks[(self->rank + n_ranks - 1) % n_ranks];
  pthread_barrier_wait(&barrier);
  must(sheaf_mem_copy(self->ex, into, before->data + chunk_start(chunk),
                      chunk_count(chunk) * sizeof(float)));
}

static void allreduce(const Rank* self) {
  size_t step = 0;
  for (; step < n_ranks - 1; ++step) { /* reduce-scatter */
    const size_t chunk = chunk_at(self, step);
    float* mine = self->data + chunk_start(chunk);
    const void* sources[] = {self->inbox, mine};
    const double alpha = step == n_ranks - 2 ? 1.0 / (double)n_ranks : 1.0;
    sheaf_ticket_t ticket;
    sheaf_status_t status;

    receive(self, chunk, self->inbox);
    must(sheaf_reduce(self->ex, mine, sources, 2, chunk_count(chunk), SHEAF_FLOAT32, SHEAF_SUM,
                      alpha));
    must(sheaf_mark(self->ex, &ticket));
    while ((status = sheaf_test(self->ex, ticket)) == SHEAF_IN_PROGRESS) {
      sched_yield(); /* a real library drives its network here */
    }
    must(status);
  }
  for (; step < 2 * (n_ranks - 1); ++step) { /* allgather */
    const size_t chunk = chunk_at(self, step);
    receive(self, chunk, self->data + chunk_start(chunk));
  }
  pthread_barrier_wait(&barrier);
}

/* Small whole numbers, so that a sum is exact in any order. */
static float input(size_t rank, size_t i) { return (float)((rank + 1) * (i % 1000)); }

static void* run_rank(void* argument) {
  Rank* self = argument;
  const size_t bytes = count * sizeof(float);
  const sheaf_executor_params_t params = {.size = sizeof params, .backend = backend};
  float* host = malloc(bytes);
  void* memory;
  if (host == NULL) die("the host is out of memory");
  must(sheaf_executor_create(&params, &self->ex));
  must(sheaf_mem_alloc(self->ex, bytes + (count / n_ranks + 1) * sizeof(float), &memory));
  self->data = memory;
  self->inbox = self->data + count;

  for (size_t i = 0; i < count; ++i) host[i] = input(self->rank, i);
  must(sheaf_mem_copy(self->ex, self->data, host, bytes));
  allreduce(self);
  must(sheaf_mem_copy(self->ex, host, self->data, bytes));

  for (size_t i = 0; i < count; ++i) {
    float sum = 0;
    for (size_t rank = 0; rank < n_ranks; ++rank) sum += input(rank, i);
    self->wrong += host[i] != sum * (float)(1.0 / (double)n_ranks);
  }
  must(sheaf_mem_free(self->ex, memory));
  must(sheaf_executor_destroy(self->ex));
  free(host);
  return NULL;
}

static int read_size(const char* text, size_t most, size_t* value) {
  char* end;
  *value = strtoul(text, &end, 10);
  return *end == '\0' && *value >= 1 && *value <= most;
}

static int read_backend(const char* text) {
  for (backend = 0; sheaf_backend_name(backend) != NULL; ++backend) {
    if (strcmp(text, sheaf_backend_name(backend)) == 0) return 1;
  }
  return 0;
}

int main(int argc, char** argv) {
  pthread_t threads[kMaxRanks];
  size_t wrong = 0;
  if (argc > 4 || (argc > 1 && !read_size(argv[1], kMaxRanks, &n_ranks)) ||
      (argc > 2 && !read_size(argv[2], kMaxElements, &count)) ||
      (argc > 3 && !read_backend(argv[3]))) {
    fprintf(stderr, "usage: ring_allreduce [RANKS, 1 to %d [COUNT, 1 to %d [cpu|cuda|hip]]]\n",
            kMaxRanks, kMaxElements);
    return 2;
  }

  const size_t n_threads = n_ranks;
  pthread_barrier_init(&barrier, NULL, (unsigned)n_threads);
  for (size_t rank = 0; rank < n_threads; ++rank) {
    ranks[rank].rank = rank;
    if (pthread_create(&threads[rank], NULL, run_rank, &ranks[rank]) != 0) {
      die("a thread could not start");
    }
  }
  for (size_t rank = 0; rank < n_threads; ++rank) {
    pthread_join(threads[rank], NULL);
    wrong += ranks[rank].wrong;
  }
  printf("%zu ranks averaged %zu floats on %s: %zu wrong\n", n_ranks, count,
         sheaf_backend_name(backend), wrong);
  return wrong != 0;
}
