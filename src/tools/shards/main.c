/* Splits a file into k + m shard files, and joins it again from any k of them.
 *
 * The file goes through a buffer of fixed size, a stripe at a time. */
#define _GNU_SOURCE

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "coder.h"
#include "join.h"

/* There is one thread. NOLINTBEGIN(concurrency-mt-unsafe) */

const char kProgram[] = "sheaf_shards";

static const char kUsage[] =
    "usage: sheaf_shards split [options] FILE\n"
    "       sheaf_shards join --output FILE [--backend NAME] SHARD...\n"
    "Splits a file into k + m shards, FILE.000 and on, of which any k restore it.\n"
    "  -k, --data N        data shards (default 4)\n"
    "  -m, --parity N      parity shards (default 2)\n"
    "      --matrix NAME   isal_cauchy (the default), isal_rs, backblaze or jerasure\n"
    "  -o, --output PATH   split: what the shards' names start with; join: the file\n"
    "  -b, --backend NAME  cpu (the default), cuda or hip\n"
    "      --help, --version\n";

typedef struct {
  Split split;
  sheaf_backend_t backend;
  const char* output;
  char** paths;
  int n_paths;
} Job;

/* ---- Split ---- */

static void begin_shards(FILE** shards, const char* prefix, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.%03u", prefix, i);
    /* To replace a set one file at a time could leave too few of either. */
    shards[i] = begin_output(path, kRefuse);
    must_for(path, fseeko(shards[i], kHeaderBytes, SEEK_SET) == 0);
  }
}

static void split_file(const Job* job) {
  Split split = job->split;
  const unsigned n = split.k + split.m;
  const char* path = job->paths[0];
  const char* prefix = job->output != NULL ? job->output : path;
  split.block_bytes = kBufferBytes / n < kLargestBlock ? kBufferBytes / n / 64 * 64 : kLargestBlock;
  const Coder coder = open_coder(&split, job->backend);
  FILE* input = fopen(path, "rb");
  must_for(path, input != NULL);
  inherit_permissions(path);
  FILE* shards[SHEAF_MAX_SHARDS];
  begin_shards(shards, prefix, n);

  uint8_t* blocks = coder.space.host;
  size_t bytes;
  for (uint64_t stripe = 0; (bytes = fread(blocks, 1, split.k * split.block_bytes, input)) > 0;
       ++stripe) {
    const size_t length = block_length(&split, bytes);
    XXH3_64bits_update(coder.checksum, blocks, bytes);
    split.file_bytes += bytes;
    memset(blocks + bytes, 0, split.k * length - bytes);
    code_stripe(&coder, length, NULL);
    for (unsigned i = 0; i < n; ++i) {
      uint8_t checksum[kChecksumBytes];
      block_checksum(blocks + i * length, length, stripe, i, checksum);
      must_for(prefix, fwrite(blocks + i * length, length, 1, shards[i]) == 1 &&
                           fwrite(checksum, sizeof checksum, 1, shards[i]) == 1);
    }
    if (bytes < split.k * split.block_bytes) break; /* only the last stripe may be short */
  }
  must_for(path, !ferror(input));
  fclose(input);

  split.file_checksum = XXH3_64bits_digest(coder.checksum);
  for (unsigned i = 0; i < n; ++i) {
    uint8_t header[kHeaderBytes];
    write_header(&split, i, header);
    must_for(prefix, fseeko(shards[i], 0, SEEK_SET) == 0 &&
                         fwrite(header, sizeof header, 1, shards[i]) == 1);
  }
  finish_outputs();
  printf("%s.000 to %s.%03u: %llu bytes as %u+%u shards, on %s\n", prefix, prefix, n - 1,
         (unsigned long long)split.file_bytes, split.k, split.m, coder.space.where);
  close_coder(&coder);
}

/* ---- The command line ---- */

static const char* matrix_name(int i) { return sheaf_matrix_name((sheaf_matrix_t)i); }

static unsigned read_count(const char* option, const char* text) {
  char* end;
  const long count = strtol(text, &end, 10);
  if (*end != '\0' || count < 1 || count >= SHEAF_MAX_SHARDS) {
    die(kBadUsage, "%s is '%s'; it must be from 1 to %d", option, text, SHEAF_MAX_SHARDS - 1);
  }
  return (unsigned)count;
}

int main(int argc, char** argv) {
  static const struct option kOptions[] = {
      {"data", required_argument, NULL, 'k'},    {"parity", required_argument, NULL, 'm'},
      {"matrix", required_argument, NULL, 'x'},  {"output", required_argument, NULL, 'o'},
      {"backend", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'v'},       {NULL, 0, NULL, 0}};
  Job job = {.split = {.k = 4, .m = 2}};
  int has_shape = 0;
  for (int option; (option = getopt_long(argc, argv, "k:m:o:b:h", kOptions, NULL)) != -1;) {
    if (option == 'k') job.split.k = read_count("--data", optarg);
    if (option == 'm') job.split.m = read_count("--parity", optarg);
    if (option == 'x') job.split.matrix = (unsigned)choose("--matrix", optarg, matrix_name);
    has_shape |= option == 'k' || option == 'm' || option == 'x';
    if (option == 'o') job.output = optarg;
    if (option == 'b') job.backend = choose_backend(optarg);
    if (option == 'v')
      return printf("%s %s\n", kProgram, sheaf_version_string()) < 0 || fflush(stdout) != 0;
    if (option == 'h' || option == '?') {
      fputs(kUsage, option == 'h' ? stdout : stderr);
      return option == 'h' ? 0 : kBadUsage;
    }
  }
  const char* command = optind < argc ? argv[optind] : "";
  job.paths = argv + optind + 1;
  job.n_paths = argc - optind - 1;
  if (job.output != NULL && *job.output == '\0') die(kBadUsage, "--output is empty");
  if (strcmp(command, "split") == 0) {
    if (job.split.k + job.split.m > SHEAF_MAX_SHARDS)
      die(kBadUsage, "--data and --parity add up to %u; their sum must be at most %d",
          job.split.k + job.split.m, SHEAF_MAX_SHARDS);
    if (job.n_paths != 1) die(kBadUsage, "split takes one file");
    split_file(&job);
  } else if (strcmp(command, "join") == 0) {
    if (job.output == NULL || job.n_paths < 1) die(kBadUsage, "join takes --output, and shards");
    if (has_shape) die(kBadUsage, "join reads the shape and the matrix from the shards");
    if (job.n_paths > kMaxFiles) die(kBadUsage, "join takes at most %d shards", kMaxFiles);
    join_file(job.output, job.paths, job.n_paths, job.backend);
  } else {
    die(kBadUsage, "the command is '%s'; it must be split or join", command);
  }
  return 0;
}

/* NOLINTEND(concurrency-mt-unsafe) */
