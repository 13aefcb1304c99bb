/* Stands in for MPI's blocking reductions. It is preloaded into scripts and interpreters too, so it
 * needs only the C library. The first reduction loads the route for the MPI that is there by then.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const char* mpi_file = "";
static const sheaf_route_t* route; /* NULL if there is none */

static const char* file_of(const void* symbol) {
  Dl_info info;
  return symbol != NULL && dladdr(symbol, &info) != 0 ? info.dli_fname : "";
}

typedef struct {
  int to_skip;
  char file[PATH_MAX];
} Search;

static int copy_name(struct dl_phdr_info* object, size_t size, void* context) {
  Search* search = context;
  (void)size;
  if (search->to_skip-- != 0) return 0;
  snprintf(search->file, sizeof search->file, "%s", object->dlpi_name);
  return 1;
}

/* What a caller would have reached without us. RTLD_NEXT misses an MPI that Python has opened. */
static void* find_next(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  for (int index = 1; found == NULL; ++index) {
    Search search = {index, ""};
    if (dl_iterate_phdr(copy_name, &search) == 0) break;
    void* object = dlopen(search.file, RTLD_LAZY | RTLD_NOLOAD);
    if (object == NULL) continue;
    found = dlsym(object, name);
    if (found == NULL || file_of(found) == file_of(&once)) {
      found = NULL;
      dlclose(object);
    }
  }
  dlerror(); /* NOLINT(concurrency-mt-unsafe): the program must not find an error waiting */
  return found;
}

static const char* route_for(const char* file) {
  if (strstr(file, "libmpi.so.40") != NULL) return "open_mpi";
  return strstr(file, "libmpi.so.12") != NULL || strstr(file, "libmpich.so.12") != NULL ? "mpich"
                                                                                        : NULL;
}

static void load_route(void) {
  char path[PATH_MAX + 32];
  mpi_file = file_of(find_next("PMPI_Comm_size"));
  const char* name = route_for(mpi_file);
  if (name == NULL || realpath(file_of(&once), path) == NULL) return;
  snprintf(strrchr(path, '/'), 32, "/route_%s.so", name);
  /* A route links no MPI, since one ABI has several sonames. It binds to this one. */
  dlopen(mpi_file, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* module = dlopen(path, RTLD_NOW);
  if (module != NULL) route = dlsym(module, "sheaf_route");
  /* NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own message */
  if (route == NULL) fprintf(stderr, "sheaf: collectives are left to the MPI: %s\n", dlerror());
}

/* Where one of our functions goes on to. */
typedef struct {
  void* function; /* it releases the flag, and the route */
  bool is_profiler;
} Next;

static __attribute__((noinline)) void look_up(Next* next, const char* name) {
  pthread_once(&once, load_route);
  void* function = find_next(name);
  if (function == NULL) {
    fprintf(stderr, "sheaf: the program called %s, which no library of its own has\n", name);
    abort();
  }
  __atomic_store_n(&next->is_profiler, *name != 'P' && file_of(function) != mpi_file,
                   __ATOMIC_RELAXED);
  __atomic_store_n(&next->function, function, __ATOMIC_RELEASE);
}

/* A profiler that is loaded after us gets the call first, and brings it back as PMPI_X. */
static inline bool is_served(Next* next, const char* name, const sheaf_call_t* call, int* result) {
  if (__atomic_load_n(&next->function, __ATOMIC_ACQUIRE) == NULL) look_up(next, name);
  return route != NULL && !__atomic_load_n(&next->is_profiler, __ATOMIC_RELAXED) &&
         route->serve(call, result);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are lists of parameters */
#define DEFINE(name, parameters, arguments, ...)                                               \
  int name parameters {                                                                        \
    static Next next;                                                                          \
    const sheaf_call_t call = {.send = send,                                                   \
                               .receive = receive,                                             \
                               .datatype = datatype,                                           \
                               .op = op,                                                       \
                               .communicator = communicator,                                   \
                               __VA_ARGS__};                                                   \
    int result = 0;                                                                            \
    if (is_served(&next, #name, &call, &result)) return result;                                \
    return __extension__((int(*) parameters)__atomic_load_n(&next.function, __ATOMIC_RELAXED)) \
        arguments;                                                                             \
  }
/* Open MPI's Fortran bindings call PMPI_X, and MPICH's call MPI_X. */
#define INTERPOSE(name, ...) DEFINE(MPI_##name, __VA_ARGS__) DEFINE(PMPI_##name, __VA_ARGS__)

#define UNROOTED(name, kind, Count, field)                                          \
  INTERPOSE(name,                                                                   \
            (const void* send, void* receive, Count count, sheaf_handle_t datatype, \
             sheaf_handle_t op, sheaf_handle_t communicator),                       \
            (send, receive, count, datatype, op, communicator), .collective = kind, \
            .field = count)

#define ALL_FOUR(suffix, Count, counts_field)                                                \
  UNROOTED(Allreduce##suffix, kAllreduce, Count, count)                                      \
  UNROOTED(Reduce_scatter_block##suffix, kReduceScatterBlock, Count, count)                  \
  UNROOTED(Reduce_scatter##suffix, kReduceScatter, const Count*, counts_field)               \
  INTERPOSE(Reduce##suffix,                                                                  \
            (const void* send, void* receive, Count count, sheaf_handle_t datatype,          \
             sheaf_handle_t op, int root, sheaf_handle_t communicator),                      \
            (send, receive, count, datatype, op, root, communicator), .collective = kReduce, \
            .count = count, .root = root)
/* NOLINTEND(bugprone-macro-parentheses) */

ALL_FOUR(, int, counts)
/* Only for an MPI that has them, since mpi4py calls those that it finds. */
#ifdef SHEAF_LARGE_COUNTS
ALL_FOUR(_c, int64_t, large_counts)
#endif

#define DEFINE_FREE(name)                                                                        \
  int name(void* communicator) {                                                                 \
    static Next next;                                                                            \
    if (__atomic_load_n(&next.function, __ATOMIC_ACQUIRE) == NULL) look_up(&next, #name);        \
    const sheaf_free_t function =                                                                \
        __extension__(sheaf_free_t) __atomic_load_n(&next.function, __ATOMIC_RELAXED);           \
    return route != NULL ? route->free_through(function, communicator) : function(communicator); \
  }
DEFINE_FREE(MPI_Comm_free)
DEFINE_FREE(PMPI_Comm_free)
DEFINE_FREE(MPI_Comm_disconnect)
DEFINE_FREE(PMPI_Comm_disconnect)
