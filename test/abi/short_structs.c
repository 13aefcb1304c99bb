/* Passes each struct that can grow with its last byte against an inaccessible page. */
#define _GNU_SOURCE
#undef NDEBUG

#include <assert.h>
#include <sheaf/sheaf.h>
#include <string.h>
#include <sys/mman.h>

enum { kPage = 65536 };

/* Zeroed, but for each struct's size. */
static void* before_a_guard(size_t size, size_t count) {
  char* map = mmap(NULL, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(mprotect(map + kPage, kPage, PROT_NONE) == 0);
  for (size_t i = 1; i <= count; ++i) memcpy(map + kPage - i * size, &size, sizeof size);
  return map + kPage - count * size;
}
#define GUARDED(type, name, count) type* name = before_a_guard(sizeof(type), count)

#ifndef WITH_MPI
static void add(void* sum, const void* next, size_t count, void* context) {
  (void)count, (void)context;
  *(char*)sum += *(const char*)next;
}

int main(void) {
  GUARDED(sheaf_executor_params_t, params, 1);
  GUARDED(sheaf_op_params_t, op_params, 1);
  GUARDED(sheaf_counters_t, counters, 1);
  sheaf_executor_t* ex = NULL;
  sheaf_op_t op;
  char bytes[] = {1, 2};
  params->mode = SHEAF_MODE_THREAD;
  op_params->name = "add";
  op_params->element_size = 1;
  op_params->combine = add;
  assert(sheaf_executor_create(params, &ex) == SHEAF_OK);
  assert(sheaf_op_register(op_params, &op) == SHEAF_OK);
  assert(sheaf_reduce_strided(ex, bytes, bytes, bytes + 1, 1, 0, 1, SHEAF_CUSTOM, op, 1) ==
         SHEAF_OK);
  assert(sheaf_sync(ex) == SHEAF_OK && bytes[0] == 3);
  assert(sheaf_executor_counters(ex, counters) == SHEAF_OK);
  assert(counters->size == sizeof *counters && counters->tasks == 1);
  return sheaf_executor_destroy(ex);
}

#else
#include <sheaf/sheaf_mpi.h>

int main(void) {
  GUARDED(sheaf_mpi_params_t, params, 1);
  GUARDED(sheaf_mpi_placement_t, placement, 1);
  GUARDED(sheaf_mpi_findings_t, findings, 1);
  GUARDED(sheaf_mpi_buffer_t, data, 1);
  GUARDED(sheaf_mpi_buffer_t, parities, 2);
  static char bytes[] = "the data", room[2][4096];
  sheaf_mpi_groups_t* groups = NULL;
  sheaf_mpi_survey_t* survey = NULL;
  uint64_t run = 0;
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  data->memory = bytes;
  data->bytes = sizeof bytes;
  assert(sheaf_mpi_groups_create(MPI_COMM_WORLD, params, &groups) == SHEAF_OK);
  assert(sheaf_mpi_groups_describe(groups, placement) == SHEAF_OK && placement->n_members == 3);
  for (int i = 0; i < 2; ++i) {
    parities[i].memory = room[i];
    assert(sheaf_mpi_parity_size(groups, data->bytes, &parities[i].bytes) == SHEAF_OK);
  }
  assert(sheaf_mpi_protect(groups, data, 7, &parities[1]) == SHEAF_OK);
  assert(sheaf_mpi_parity_run(&parities[1], &run) == SHEAF_OK && run != 0);

  if (rank == 1) bytes[0] = 'X';
  assert(sheaf_mpi_examine(MPI_COMM_WORLD, params, data, parities, 2, &survey) == SHEAF_OK);
  assert(sheaf_mpi_survey_describe(survey, findings) == SHEAF_ERR_CORRUPT);
  assert(findings->size == sizeof *findings && findings->which_parity == 1);
  assert(sheaf_mpi_rebuild(survey, data, &parities[1]) == SHEAF_OK && bytes[0] == 't');
  return MPI_Finalize();
}
#endif
