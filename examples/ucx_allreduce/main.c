/* Runs the allreduce of group.h among processes of this machine, and checks every bit of it. */
#define _GNU_SOURCE

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "launcher.h"
#include "tools/program.h"

const char kProgram[] = "ucx_allreduce";

static const char kHelp[] =
    "usage: ucx_allreduce [OPTION...]\n"
    "Runs an allreduce over UCX among processes of this machine, and checks the result.\n"
    "  --ranks N      processes, from 1 to 64 (2)\n"
    "  --count N      elements (1048576)\n"
    "  --type NAME    (float32)\n"
    "  --op NAME      (sum)\n"
    "  --backend NAME whose memory and executor to use (cpu)\n"
    "  --in-place     the result replaces the input\n"
    "  --repeat N     how many allreduces to run (10)\n"
    "  --timeout N    seconds after which a silent peer counts as lost (30)\n";

static size_t count = 1 << 20;
static size_t repeats = 10;
static sheaf_dtype_t dtype = SHEAF_FLOAT32;
static sheaf_op_t op = SHEAF_SUM;
static int is_in_place;

static const char* type_name(int i) { return sheaf_dtype_name((sheaf_dtype_t)i); }
static const char* op_name(int i) { return sheaf_op_name((sheaf_op_t)i); }

static size_t read_number(const char* option, const char* text, size_t least, size_t most) {
  char* end = NULL;
  const unsigned long long value = strtoull(text, &end, 10);
  if (*text >= '0' && *text <= '9' && *end == '\0' && value >= least && value <= most) return value;
  die(kBadUsage, "%s is '%s'; it must be a whole number from %zu to %zu", option, text, least,
      most);
}

/* No byte has its second bit from the top set, so that every float is small and finite. */
static void make_input(uint8_t* input, size_t bytes, unsigned rank) {
  uint64_t state = rank + 1;
  for (size_t i = 0; i < bytes; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    input[i] = (uint8_t)(state >> 56 & 0xBF);
  }
}

static int matches_local_reduction(const uint8_t* result, size_t bytes, unsigned ranks) {
  void* block = NULL;
  must(sheaf_mem_alloc(NULL, ranks * bytes + 1, &block));
  uint8_t* inputs = block;
  for (unsigned rank = 0; rank < ranks; ++rank) make_input(inputs + rank * bytes, bytes, rank);
  must(sheaf_reduce_strided(NULL, inputs, inputs, inputs + bytes, ranks - 1, bytes, count, dtype,
                            op, 1));
  const int matches = memcmp(inputs, result, bytes) == 0;
  must(sheaf_mem_free(NULL, block));
  return matches;
}

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int report_failure(unsigned rank) {
  fprintf(stderr, "%s: rank %u: %s\n", kProgram, rank, group_error());
  return kFailed;
}

static int run_rank(GroupParams params) {
  const size_t bytes = count * sheaf_dtype_size(dtype);
  const Workspace space = open_workspace(params.backend, 3 * bytes + 1);
  uint8_t* original = space.device;
  uint8_t* output = original + bytes;
  uint8_t* result = (uint8_t*)space.host + 2 * bytes;
  Group* group = NULL;
  double busy = 0;
  make_input(space.host, bytes, params.rank);
  must(sheaf_mem_copy(space.ex, original, space.host, bytes));
  if (group_create(&params, &group) != 0) return report_failure(params.rank);
  printf("rank %u is process %d, on %s\n", params.rank, getpid(), space.where);
  fflush(stdout);

  int status = 0;
  for (size_t i = 0; i < repeats && status == 0; ++i) {
    if (is_in_place) must(sheaf_mem_copy(space.ex, output, original, bytes));
    busy -= seconds();
    if (group_allreduce(group, is_in_place ? output : original, output, count, dtype, op) != 0) {
      status = report_failure(params.rank);
    }
    busy += seconds();
  }
  if (group_destroy(group) != 0) status = report_failure(params.rank);
  if (status == 0) {
    must(sheaf_mem_copy(space.ex, result, output, bytes));
    if (!matches_local_reduction(result, bytes, params.size)) status = kFailed;
    printf("rank %u: the result is %s; %.1f us for each allreduce\n", params.rank,
           status == 0 ? "right" : "WRONG", 1e6 * busy / (double)repeats);
  }
  close_workspace(&space);
  return status;
}

int main(int argc, char** argv) {
  static const struct option kOptions[] = {
      {"ranks", required_argument, NULL, 'n'},   {"count", required_argument, NULL, 'c'},
      {"type", required_argument, NULL, 't'},    {"op", required_argument, NULL, 'o'},
      {"backend", required_argument, NULL, 'b'}, {"in-place", no_argument, NULL, 'i'},
      {"repeat", required_argument, NULL, 'r'},  {"timeout", required_argument, NULL, 'w'},
      {"help", no_argument, NULL, 'h'},          {NULL, 0, NULL, 0}};
  GroupParams params = {.size = 2, .timeout_s = 30};
  /* NOLINTNEXTLINE(concurrency-mt-unsafe) */
  for (int option = 0; (option = getopt_long(argc, argv, "h", kOptions, NULL)) != -1;) {
    if (option == 'n') params.size = (unsigned)read_number("--ranks", optarg, 1, kMaxRanks);
    if (option == 'c') count = read_number("--count", optarg, 0, (size_t)1 << 40);
    if (option == 't') dtype = (sheaf_dtype_t)choose("--type", optarg, type_name);
    if (option == 'o') op = (sheaf_op_t)choose("--op", optarg, op_name);
    if (option == 'b') params.backend = choose_backend(optarg);
    if (option == 'i') is_in_place = 1;
    if (option == 'r') repeats = read_number("--repeat", optarg, 1, UINT32_MAX);
    if (option == 'w') params.timeout_s = (double)read_number("--timeout", optarg, 1, 86400);
    if (option == 'h') return fputs(kHelp, stdout) < 0;
    if (option == '?') die(kBadUsage, "the options cannot be read");
  }
  if (optind < argc) die(kBadUsage, "cannot use '%s'", argv[optind]);
  if (!sheaf_op_supported(dtype, op)) {
    die(kBadUsage, "%s does not fit %s", sheaf_op_name(op), sheaf_dtype_name(dtype));
  }
  return launch(params, run_rank);
}
