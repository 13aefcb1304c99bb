/* Work for the tests of tracing.
 * usage: trace_workload BACKEND MODE REPEATS OPERATOR-NAME [fork|kill|cancel|group|total|linger] */
#define _GNU_SOURCE

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/program.h"

const char kProgram[] = "trace_workload";

static int16_t words[3][600];

static void keep_first(void* results, const void* next, size_t count, void* context) {
  (void)results, (void)next, (void)count, (void)context;
}

static void post_one_of_each(sheaf_executor_t* ex) {
  const sheaf_copy_item_t copies[] = {{words[0], words[1], 10}, {words[2], words[1], 20}};
  void* shards[] = {words[0], words[1], words[2]};
  sheaf_code_t* code = NULL;
  const sheaf_input_t in = {.format = SHEAF_FORMAT_BFLOAT16, .n = 1, .data = words[0]};
  const sheaf_output_t out = {SHEAF_FORMAT_MXFP4, 1, words[1], words[2], 0, 0};
  must(sheaf_copy_batch(ex, copies, 2));
  must(sheaf_sum(ex, &out, 1, &in, 1, 65, NULL));
  must(sheaf_code_create(2, 1, SHEAF_MATRIX_ISAL_CAUCHY, &code));
  must(sheaf_encode(ex, code, shards, 77));
  must(sheaf_code_destroy(code));
}

static void use_a_group(void) {
  const sheaf_group_params_t alone = {.size = sizeof alone, .ranks = 1};
  sheaf_group_t* group = NULL;
  must(sheaf_group_create(&alone, &group));
  must(sheaf_group_allreduce(group, words[1], words[0], 9, SHEAF_INT16, SHEAF_MIN, 1));
  must(sheaf_group_destroy(group));
}

static void add_a_total(void) {
  sheaf_total_t total = {{0}};
  must(sheaf_total_add_strided(NULL, &total, words[0], NULL, 3, 20, 7, SHEAF_FLOAT16));
}

static void use_an_operator(const char* name) {
  const sheaf_op_params_t params = {
      .size = sizeof params, .name = name, .element_size = 12, .combine = keep_first};
  sheaf_op_t op;
  must(sheaf_op_register(&params, &op));
  must(sheaf_reduce_strided(NULL, words[2], words[0], words[1], 1, 0, 5, SHEAF_CUSTOM, op, 1));
  must(sheaf_op_release(op));
}

/* The request is pending throughout, and the trace's buffer fills many times. */
static void* reduce_until_cancelled(void* reductions) {
  pthread_cancel(pthread_self());
  for (int* done = reductions; *done < 5000; ++*done)
    must(sheaf_reduce_strided(NULL, words[2], words[0], words[1], 1, 0, 6, SHEAF_INT8, SHEAF_MIN,
                              1));
  pthread_testcancel();
  return NULL;
}

static void cancel_a_thread(void) {
  pthread_t thread;
  void* result = NULL;
  int reductions = 0;
  if (pthread_create(&thread, NULL, reduce_until_cancelled, &reductions) != 0 ||
      pthread_join(thread, &result) != 0 || result != PTHREAD_CANCELED || reductions != 5000) {
    die(kFailed, "the thread was not cancelled between calls");
  }
}

int main(int argc, char** argv) {
  if (argc < 5) die(kBadUsage, "there are too few arguments");
  const sheaf_executor_params_t params = {.size = sizeof params,
                                          .backend = choose_backend(argv[1]),
                                          .mode = (sheaf_mode_t)strtol(argv[2], NULL, 10)};
  const char* ending = argc > 5 ? argv[5] : "";
  sheaf_executor_t* ex = NULL;
  struct rusage usage;
  must(sheaf_executor_create(&params, &ex));
  for (long i = strtol(argv[3], NULL, 10); i > 0; --i) {
    must(sheaf_reduce_strided(ex, words[2], words[0], words[1], 1, 0, 600, SHEAF_INT16, SHEAF_MAX,
                              1));
    if (params.backend != SHEAF_CPU)
      must(sheaf_sync(ex)); /* so that each suits a persistent kernel */
  }
  must(sheaf_sync(ex));
  post_one_of_each(ex);
  must(sheaf_executor_destroy(ex));
  if (strcmp(ending, "kill") == 0) raise(SIGKILL);
  if (strcmp(ending, "fork") == 0 && fork() != 0) wait(NULL);
  if (strcmp(ending, "cancel") == 0) cancel_a_thread();
  if (strcmp(ending, "group") == 0) use_a_group();
  if (strcmp(ending, "total") == 0) add_a_total();
  if (strcmp(ending, "linger") == 0) getchar();
  use_an_operator(argv[4]);
  getrusage(RUSAGE_SELF, &usage);
  printf("done in %ld KiB\n", usage.ru_maxrss);
  return 0;
}
