/* The jobs of the manual's page on the fused sum, run on normal data, and each format's error. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/program.h"

const char kProgram[] = "fused_sums";

/* gradient += (shard 0 + ... + shard n-1) / n */
static sheaf_status_t accumulate(sheaf_executor_t* ex, float* gradient, const void* shards,
                                 uint32_t n, size_t count, int32_t* overflowed) {
  const sheaf_input_t in = {
      .format = SHEAF_FORMAT_BFLOAT16, .n = n, .data = shards, .stride = 2 * count};
  const sheaf_input_t before = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = gradient};
  const sheaf_output_t after = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = gradient};
  const sheaf_sum_options_t options = {
      .size = sizeof options, .divisor = n, .addend = &before, .non_finite = overflowed};
  return sheaf_sum(ex, &after, 1, &in, 1, count, &options);
}

/* A message is one piece's data, and then its scales. */
static sheaf_status_t quantise(sheaf_executor_t* ex, uint8_t* message, const float* piece,
                               size_t count) {
  const sheaf_input_t in = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = piece};
  const sheaf_output_t out = {SHEAF_FORMAT_MXINT8, 1, message, message + count, 0, 0};
  return sheaf_sum(ex, &out, 1, &in, 1, count, NULL);
}

/* The rank's own piece never travelled, so it is added unrounded. */
static sheaf_status_t reduce_piece(sheaf_executor_t* ex, float* piece, const uint8_t* messages,
                                   uint32_t n_peers, size_t stride, size_t count) {
  const sheaf_input_t in[] = {
      {SHEAF_FORMAT_MXINT8, n_peers, messages, messages + count, stride, stride},
      {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = piece}};
  const sheaf_output_t out = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = piece};
  return sheaf_sum(ex, &out, 1, in, 2, count, NULL);
}

/* Each of the n buffers ends with the sum of them all. */
static sheaf_status_t all_reduce(sheaf_executor_t* ex, void* const* peers, uint32_t n,
                                 size_t count) {
  sheaf_input_t in[SHEAF_MAX_SUM_BUFFERS / 2];
  sheaf_output_t out[SHEAF_MAX_SUM_BUFFERS / 2];
  for (uint32_t j = 0; j < n; ++j) {
    in[j] = (sheaf_input_t){.format = SHEAF_FORMAT_BFLOAT16, .n = 1, .data = peers[j]};
    out[j] = (sheaf_output_t){.format = SHEAF_FORMAT_BFLOAT16, .n = 1, .data = peers[j]};
  }
  return sheaf_sum(ex, out, n, in, n, count, NULL);
}

/* Serves both for a rank's own micro-batches and for the ranks' partial sums. */
static sheaf_status_t tree_sum(sheaf_executor_t* ex, float* total, const float* terms, uint32_t n,
                               size_t count) {
  const sheaf_input_t in = {
      .format = SHEAF_FORMAT_FLOAT32, .n = n, .data = terms, .stride = 4 * count};
  const sheaf_output_t out = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = total};
  const sheaf_sum_options_t options = {.size = sizeof options, .order = SHEAF_ORDER_TREE};
  return sheaf_sum(ex, &out, 1, &in, 1, count, &options);
}

enum { kRanks = 8, kCount = 1 << 16, kAll = kRanks * kCount };

static float values[kAll];
static float exact[kCount];
static float floats[kAll];
static uint32_t data[kAll];
static uint8_t scales[kAll / 32];

static void draw_normal_values(void) {
  uint64_t state = 1;
  double uniform[2];
  for (size_t i = 0; i < kAll; ++i) {
    for (int j = 0; j < 2; ++j) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      uniform[j] = ((double)(state >> 12) + 0.5) * 0x1p-52;
    }
    values[i] = (float)(sqrt(-2 * log(uniform[0])) * cos(6.283185307179586 * uniform[1]));
  }
}

static void encode(sheaf_format_t format, sheaf_scale_rule_t rule) {
  const sheaf_input_t in = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = values};
  const sheaf_output_t out = {format, 1, data, scales, 0, 0};
  const sheaf_sum_options_t options = {.size = sizeof options, .scale_rule = rule};
  must(sheaf_sum(NULL, &out, 1, &in, 1, kAll, &options));
}

static void decode(sheaf_format_t format) {
  const sheaf_input_t in = {format, 1, data, scales, 0, 0};
  const sheaf_output_t out = {.format = SHEAF_FORMAT_FLOAT32, .n = 1, .data = floats};
  must(sheaf_sum(NULL, &out, 1, &in, 1, kAll, NULL));
}

/* The root mean square of the differences, as a percentage of that of the wanted values. */
static double error_of(const float* got, double factor, const float* wanted, size_t count) {
  double differences = 0;
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    differences += pow(got[i] * factor - wanted[i], 2);
    squares += pow(wanted[i], 2);
  }
  return 100 * sqrt(differences / squares);
}

static void run_the_jobs(void) {
  enum { kMessage = kCount + kCount / 32 };
  int32_t overflowed = 0;
  void* peers[kRanks];
  must(tree_sum(NULL, exact, values, kRanks, kCount));

  encode(SHEAF_FORMAT_BFLOAT16, SHEAF_SCALE_ROUND_UP);
  for (int step = 0; step < 2; ++step)
    must(accumulate(NULL, floats, data, kRanks, kCount, &overflowed));
  printf("accumulated gradient: error %.2f%%, overflow %d\n",
         error_of(floats, kRanks / 2.0, exact, kCount), overflowed);

  for (size_t j = 0; j < kRanks; ++j) peers[j] = (uint8_t*)data + j * 2 * kCount;
  must(all_reduce(NULL, peers, kRanks, kCount));
  decode(SHEAF_FORMAT_BFLOAT16);
  printf("the last peer's sum: error %.2f%%\n", error_of(floats + kAll - kCount, 1, exact, kCount));

  for (size_t j = 1; j < kRanks; ++j)
    must(quantise(NULL, (uint8_t*)data + (j - 1) * kMessage, values + j * kCount, kCount));
  memcpy(floats, values, sizeof exact);
  must(reduce_piece(NULL, floats, (uint8_t*)data, kRanks - 1, kMessage, kCount));
  printf("quantised reduce-scatter: error %.2f%%\n", error_of(floats, 1, exact, kCount));

  for (uint32_t ranks = 2; ranks <= 4; ranks *= 2) {
    const uint32_t each = kRanks / ranks;
    size_t changed = 0;
    for (size_t r = 0; r < ranks; ++r)
      must(tree_sum(NULL, floats + r * kCount, values + r * each * kCount, each, kCount));
    must(tree_sum(NULL, floats, floats, ranks, kCount));
    for (size_t i = 0; i < kCount; ++i) changed += floats[i] != exact[i];
    printf("tree on %u ranks: %zu elements change\n", ranks, changed);
  }
}

static void print_formats(void) {
  printf("\n%-12s %6s %9s %9s\n", "format", "bytes", "round up", "floor");
  for (sheaf_format_t format = SHEAF_FORMAT_FLOAT32; sheaf_format_name(format) != NULL; ++format) {
    size_t data_bytes = 0;
    size_t scale_bytes = 0;
    must(sheaf_format_bytes(format, 32, &data_bytes, &scale_bytes));
    printf("%-12s %6zu", sheaf_format_name(format), data_bytes + scale_bytes);
    for (sheaf_scale_rule_t rule = SHEAF_SCALE_ROUND_UP; rule <= SHEAF_SCALE_FLOOR; ++rule) {
      encode(format, rule);
      decode(format);
      printf(" %8.3f%%", error_of(floats, 1, values, kAll));
    }
    printf("\n");
  }
}

int main(void) {
  draw_normal_values();
  run_the_jobs();
  print_formats();
  return 0;
}
