/* What a whole program may do around its reductions. Each rank prints "right" or "wrong".
 * usage: situations NAME... */
#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, ranks, mistakes;

#define EXPECT(condition) \
  ((condition)            \
       ? 0                \
       : (printf("line %d\n", __LINE__), __atomic_add_fetch(&mistakes, 1, __ATOMIC_RELAXED)))

static long sum(long value, MPI_Comm comm) {
  EXPECT(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, comm) == MPI_SUCCESS);
  return value;
}

/* Enough work for the communicator to get a group. */
static void sum_much(MPI_Comm comm) {
  static int zeros[1 << 17];
  MPI_Allreduce(MPI_IN_PLACE, zeros, 1 << 17, MPI_INT, MPI_SUM, comm);
}

/* Another job runs at the same time, with another number. */
static void sums(void) {
  const char* given = getenv("ADDEND"); /* NOLINT(concurrency-mt-unsafe) */
  const long addend = given != NULL ? strtol(given, NULL, 10) : 1;
  for (long i = 0; i < 1000; ++i) EXPECT(sum(addend + i, MPI_COMM_WORLD) == (addend + i) * ranks);
}

static void sizes(void) {
  static int values[70001];
  for (int call = 0; call < 40; ++call) {
    const int count = call % 2 == 0 ? 1 : 70001;
    for (int i = 0; i < count; ++i) values[i] = call + i;
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; ++i) EXPECT(values[i] == (call + i) * ranks);
  }
}

static void in_flight(void) {
  long values[8];
  MPI_Request requests[8];
  for (int i = 0; i < 8; ++i) {
    values[i] = i;
    MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    EXPECT(sum(100, MPI_COMM_WORLD) == 100L * ranks);
  }
  for (long i = 0; i < 8; ++i) {
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    EXPECT(values[i] == i * ranks);
  }
}

/* Also while a message that nobody has asked for is waiting. */
static void progress(void) {
  static char large[4 << 20];
  MPI_Request request = MPI_REQUEST_NULL;
  sum(0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Irecv(large, sizeof large, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 32767, MPI_COMM_WORLD);
  if (rank == 1) MPI_Ssend(large, sizeof large, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  EXPECT(sum(1, MPI_COMM_WORLD) == ranks);
  if (rank != 0) return;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(NULL, 0, MPI_BYTE, 1, 32767, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int count_descriptors(void) {
  struct dirent** names = NULL;
  const int count = scandir("/proc/self/fd", &names, NULL, NULL);
  for (int i = 0; i < count; ++i) free(names[i]);
  free((void*)names);
  return count;
}

/* Each group has a descriptor, so their number bounds the memory too. */
static void duplicates(void) {
  static MPI_Comm comms[2000];
  sum(0, MPI_COMM_WORLD);
  const int before = count_descriptors();
  for (long i = 0; i < 2000; ++i) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    EXPECT(sum(i, comms[i]) == i * ranks);
  }
  EXPECT(count_descriptors() == before);
  for (int i = 0; i < 100; ++i) sum_much(comms[i]);
  EXPECT(count_descriptors() > before);
  EXPECT(count_descriptors() <= before + 32);
  for (int i = 0; i < 2000; ++i) MPI_Comm_free(&comms[i]);
  EXPECT(count_descriptors() == before);
}

/* Each reuses the handle of the last, with other members. */
static void splits(void) {
  for (int parts = 1; parts <= ranks; ++parts) {
    MPI_Comm part;
    int members = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank % parts, -rank, &part);
    MPI_Comm_size(part, &members);
    EXPECT(sum(1, part) == members);
    sum_much(part);
    EXPECT(sum(2, part) == 2L * members);
    MPI_Comm_free(&part);
  }
}

static int sum_at_deletion(MPI_Comm comm, int key, void* value, void* context) {
  (void)key, (void)value, (void)context;
  EXPECT(sum(1, comm) == ranks);
  return MPI_SUCCESS;
}

/* With Sheaf's attribute absent, set later, and set earlier. The next communicator reuses the
 * handle. */
static void callbacks(void) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_at_deletion, &key, NULL);
  for (int order = 0; order < 3; ++order) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (order == 2) sum(1, comm);
    MPI_Comm_set_attr(comm, key, NULL);
    if (order == 1) sum(1, comm);
    MPI_Comm_free(&comm);
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &comm);
    EXPECT(sum(1, comm) == 1);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_free_keyval(&key);
}

/* Ranks 0 and 1 share a machine, and the others do not. */
static void machines(void) {
  MPI_Comm near, far;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &near);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &far);
  EXPECT(sum(rank, MPI_COMM_WORLD) == 6);
  EXPECT(sum(rank, near) == (rank < 2 ? 1 : 5));
  EXPECT(sum(rank, far) == (rank % 2 == 0 ? 2 : 4));
}

static void add_fours(void* in, void* inout, int* count, MPI_Datatype* type) {
  const int step = rank % 2 + 1;
  (void)type;
  for (int i = 0; i < 4 * step * *count; i += step) ((int*)inout)[i] += ((const int*)in)[i];
}

static void layouts(void) {
  const int step = rank % 2 + 1;
  int values[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  MPI_Datatype four;
  MPI_Op op;
  MPI_Type_vector(4, 1, step, MPI_INT, &four);
  MPI_Type_commit(&four);
  MPI_Op_create(add_fours, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, values, 1, four, op, MPI_COMM_WORLD);
  for (int i = 0; i < 8; ++i) EXPECT(values[i] == (i % step == 0 && i < 4 * step ? ranks : 1));
  MPI_Op_free(&op);
  MPI_Type_free(&four);
}

static void child(void) {
  int status = 1;
  EXPECT(sum(1, MPI_COMM_WORLD) == ranks);
  const pid_t process = fork();
  if (process == 0) _exit(0);
  EXPECT(waitpid(process, &status, 0) == process && status == 0);
  EXPECT(sum(2, MPI_COMM_WORLD) == 2L * ranks);
}

static void* sum_often(void* comm) {
  for (long i = 0; i < 300; ++i) EXPECT(sum(i, *(MPI_Comm*)comm) == i * ranks);
  return NULL;
}

static void threads(void) {
  MPI_Comm comms[3];
  pthread_t started[3];
  for (int i = 0; i < 3; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  for (int i = 0; i < 3; ++i) pthread_create(&started[i], NULL, sum_often, &comms[i]);
  for (int i = 0; i < 3; ++i) pthread_join(started[i], NULL);
  for (int i = 0; i < 3; ++i) MPI_Comm_free(&comms[i]);
}

static int errors_handled;
static void note_error(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  errors_handled += *code != MPI_SUCCESS;
}

static void errors(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  float values[2] = {0};
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  /* What the MPI refuses leaves the communicator usable. */
  MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_FLOAT, MPI_OP_NULL, comm);
  MPI_Reduce(values, values + 1, 1, MPI_FLOAT, MPI_SUM, ranks, comm);
  EXPECT(errors_handled == 2);
  sum_much(comm);
  EXPECT(sum(1, comm) == ranks);
  EXPECT(MPI_Allreduce(MPI_IN_PLACE, values, rank == 0 ? 1 : 2, MPI_FLOAT, MPI_SUM, comm) !=
         MPI_SUCCESS);
  EXPECT(errors_handled == 3);
  MPI_Comm_free(&comm);
  MPI_Errhandler_free(&handler);
}

/* A page that the processor cannot read stands for a GPU's memory, on one rank alone. profiler.c
 * stands for the MPI that can. */
static void gpu(void) {
  long* value = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *value = 1;
  MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 1) mprotect(value, 1, PROT_NONE);
  MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(*value == (long)ranks * ranks);
  EXPECT(sum(1, MPI_COMM_WORLD) == ranks);
}

static void session(void) {
#ifdef MPI_SESSION_NULL
  MPI_Session opened;
  MPI_Group everyone;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &opened);
  MPI_Group_from_session_pset(opened, "mpi://WORLD", &everyone);
  MPI_Comm_create_from_group(everyone, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_size(comm, &ranks);
  EXPECT(sum(1, comm) == ranks);
  MPI_Comm_free(&comm);
  MPI_Group_free(&everyone);
  MPI_Session_finalize(&opened);
#endif
}

#define SITUATION(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} kSituations[] = {SITUATION(sums),      SITUATION(sizes),      SITUATION(in_flight),
                   SITUATION(progress),  SITUATION(duplicates), SITUATION(splits),
                   SITUATION(machines),  SITUATION(layouts),    SITUATION(child),
                   SITUATION(threads),   SITUATION(errors),     SITUATION(gpu),
                   SITUATION(callbacks), SITUATION(session)};

int main(int argc, char** argv) {
  const int has_world = strcmp(argv[1], "session") != 0;
  int level = 0;
  if (has_world) {
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }
  int found = 0;
  for (int i = 1; i < argc; ++i) {
    for (size_t j = 0; j < sizeof kSituations / sizeof *kSituations; ++j) {
      if (strcmp(argv[i], kSituations[j].name) == 0 && ++found) kSituations[j].run();
    }
  }
  printf(mistakes == 0 && found == argc - 1 ? "right\n" : "wrong\n");
  return has_world ? MPI_Finalize() : 0;
}
