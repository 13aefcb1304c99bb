/* Uses both operators from C, and checks them against a plain loop. usage: argmax [cuda|hip] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "argmax.h"

enum { kSources = 5, kCount = 10007 };

static Candidate inputs[kSources][kCount];
static Candidate wanted[kCount];
static Candidate result[kCount];

static void must(sheaf_status_t status) {
  if (status == SHEAF_OK) return;
  fprintf(stderr, "argmax: %s\n", sheaf_last_error());
  exit(1); /* NOLINT(concurrency-mt-unsafe) */
}

/* There are few values, so ties are common, and the indices are not in the sources' order. */
static void make_inputs(void) {
  uint32_t state = 1;
  for (int i = 0; i < kCount; ++i) {
    for (int j = 0; j < kSources; ++j) {
      state = state * 1664525 + 1013904223;
      const Candidate next = {(float)(state >> 30) - 1.5F, (i + 3 * j) % kSources};
      if (j == 0 || next.value > wanted[i].value ||
          (next.value == wanted[i].value && next.index < wanted[i].index)) {
        wanted[i] = next;
      }
      inputs[j][i] = next;
    }
  }
}

static int holds_the_result(sheaf_executor_t* ex, const Candidate* buffer) {
  must(sheaf_mem_copy(ex, result, buffer, sizeof result));
  for (int i = 0; i < kCount; ++i) {
    if (result[i].value != wanted[i].value || result[i].index != wanted[i].index) return 0;
  }
  return 1;
}

/* Listed into a buffer of its own, then strided and in place. */
static int is_right(sheaf_backend_t backend, sheaf_mode_t mode, sheaf_op_t op) {
  const sheaf_executor_params_t params = {.size = sizeof params, .backend = backend, .mode = mode};
  sheaf_executor_t* ex = NULL;
  void* memory = NULL;
  const void* list[kSources];
  must(sheaf_executor_create(&params, &ex));
  must(sheaf_mem_alloc(ex, sizeof inputs + sizeof result, &memory));
  must(sheaf_mem_copy(ex, memory, inputs, sizeof inputs));
  Candidate* first = memory;
  Candidate* output = first + kSources * kCount;
  for (int j = 0; j < kSources; ++j) list[j] = first + j * kCount;

  must(sheaf_reduce(ex, output, list, kSources, kCount, SHEAF_CUSTOM, op, 1.0));
  must(sheaf_reduce_strided(ex, first, first, first + kCount, kSources - 1, sizeof result, kCount,
                            SHEAF_CUSTOM, op, 1.0));
  const int both = holds_the_result(ex, output) && holds_the_result(ex, first);
  must(sheaf_mem_free(ex, memory));
  must(sheaf_executor_destroy(ex));
  return both;
}

static int verify(sheaf_backend_t backend, sheaf_op_t op) {
  const int all = is_right(backend, SHEAF_MODE_DIRECT, op) &&
                  is_right(backend, SHEAF_MODE_THREAD, op) &&
                  (backend == SHEAF_CPU || is_right(backend, SHEAF_MODE_PERSISTENT, op));
  printf("%s: %s on %s\n", sheaf_op_name(op), all ? "verified" : "WRONG",
         sheaf_backend_name(backend));
  return all;
}

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "none";
  sheaf_backend_t gpu = strcmp(name, "cuda") == 0  ? SHEAF_CUDA
                        : strcmp(name, "hip") == 0 ? SHEAF_HIP
                                                   : SHEAF_CPU;
  sheaf_op_t ops[2];
  int devices = 0;
  int all = 1;
  if (argc > 2 || (gpu == SHEAF_CPU && strcmp(name, "none") != 0)) {
    fputs("usage: argmax [none|cuda|hip]\n", stderr);
    return 2;
  }
  if (gpu != SHEAF_CPU && sheaf_device_count(gpu, &devices) != SHEAF_OK) {
    printf("The %s code is built but has not run, so this verifies on the CPU alone: %s\n", name,
           sheaf_last_error());
    gpu = SHEAF_CPU;
  }
  make_inputs();
  must(register_argmax_by_template(&ops[0]));
  must(register_argmax_by_extern(&ops[1]));
  for (int i = 0; i < 2; ++i) {
    all &= verify(SHEAF_CPU, ops[i]);
    if (gpu != SHEAF_CPU) all &= verify(gpu, ops[i]);
    must(sheaf_op_release(ops[i]));
  }
  return !all;
}
