/* Splits a file into k + m shard files, and joins it again from any k of them.
 *
 * The file goes through a buffer of fixed size, a stripe at a time. Each block has a checksum, so a
 * damaged one counts as lost, for its own stripe alone. */
#define _GNU_SOURCE

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "program.h"
#include "shard_format.h"

/* There is one thread. NOLINTBEGIN(concurrency-mt-unsafe) */

const char kProgram[] = "shard_files";

static const char kUsage[] =
    "usage: shard_files split [options] FILE\n"
    "       shard_files join --output FILE [--backend NAME] SHARD...\n"
    "Splits a file into k + m shards, FILE.000 and on, of which any k restore it.\n"
    "  -k, --data N        data shards (default 4)\n"
    "  -m, --parity N      parity shards (default 2)\n"
    "      --matrix NAME   isal_cauchy (the default), isal_rs, backblaze or jerasure\n"
    "  -o, --output PATH   split: what the shards' names start with; join: the file\n"
    "  -b, --backend NAME  cpu (the default), cuda or hip\n";

typedef struct {
  Split split;
  sheaf_backend_t backend;
  const char* output;
  char** paths;
  int n_paths;
} Job;

/* What both directions work with. The blocks of a stripe lie end to end in the workspace. */
typedef struct {
  Workspace space;
  sheaf_code_t* code;
  XXH3_state_t* checksum; /* of the file so far */
  FILE* shards[SHEAF_MAX_SHARDS];
} Coder;

static void start(Coder* coder, const Split* split, sheaf_backend_t backend) {
  must(sheaf_code_create(split->k, split->m, (sheaf_matrix_t)split->matrix, &coder->code));
  coder->space = open_workspace(backend, (split->k + split->m) * split->block_bytes);
  coder->checksum = XXH3_createState();
  if (coder->checksum == NULL) die(kFailed, "the host is out of memory");
  XXH3_64bits_reset(coder->checksum);
}

static void stop(const Coder* coder) {
  XXH3_freeState(coder->checksum);
  close_workspace(&coder->space);
  must(sheaf_code_destroy(coder->code));
}

/* Encodes, or given `present`, rebuilds the data. */
static void code_stripe(const Coder* coder, const Split* split, size_t length,
                        const uint8_t* present) {
  const Workspace* space = &coder->space;
  const size_t bytes = (split->k + split->m) * length;
  const sheaf_stripes_t stripe = {space->device, length, length, 1, 0};
  uint8_t wanted[SHEAF_MAX_SHARDS] = {0};
  memset(wanted, 1, split->k);
  must(sheaf_mem_copy(space->ex, space->device, space->host, bytes));
  must(present == NULL
           ? sheaf_encode_strided(space->ex, coder->code, &stripe)
           : sheaf_reconstruct_strided(space->ex, coder->code, &stripe, present, wanted));
  must(sheaf_mem_copy(space->ex, space->host, space->device, bytes));
}

/* ---- Split ---- */

static void begin_shards(Coder* coder, const char* prefix, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.%03u", prefix, i);
    /* To replace a set one file at a time could leave too few of either. */
    if (access(path, F_OK) == 0) die(kFailed, "%s exists; remove it, or give --output", path);
    coder->shards[i] = begin_output(path);
    must_for(path, fseeko(coder->shards[i], kHeaderBytes, SEEK_SET) == 0);
  }
}

static void split_file(const Job* job) {
  Split split = job->split;
  const unsigned n = split.k + split.m;
  const char* path = job->paths[0];
  const char* prefix = job->output != NULL ? job->output : path;
  Coder coder;
  split.block_bytes = kBufferBytes / n < kLargestBlock ? kBufferBytes / n / 64 * 64 : kLargestBlock;
  start(&coder, &split, job->backend);
  FILE* input = fopen(path, "rb");
  must_for(path, input != NULL);
  begin_shards(&coder, prefix, n);

  uint8_t* blocks = coder.space.host;
  size_t bytes;
  for (uint64_t stripe = 0; (bytes = fread(blocks, 1, split.k * split.block_bytes, input)) > 0;
       ++stripe) {
    const size_t length = block_length(&split, bytes);
    XXH3_64bits_update(coder.checksum, blocks, bytes);
    split.file_bytes += bytes;
    memset(blocks + bytes, 0, split.k * length - bytes);
    code_stripe(&coder, &split, length, NULL);
    for (unsigned i = 0; i < n; ++i) {
      uint8_t checksum[kChecksumBytes];
      block_checksum(blocks + i * length, length, stripe, i, checksum);
      must_for(prefix, fwrite(blocks + i * length, length, 1, coder.shards[i]) == 1 &&
                           fwrite(checksum, sizeof checksum, 1, coder.shards[i]) == 1);
    }
    if (bytes < split.k * split.block_bytes) break; /* only the last stripe may be short */
  }
  must_for(path, !ferror(input));
  fclose(input);

  split.file_checksum = XXH3_64bits_digest(coder.checksum);
  for (unsigned i = 0; i < n; ++i) {
    uint8_t header[kHeaderBytes];
    write_header(&split, i, header);
    must_for(prefix, fseeko(coder.shards[i], 0, SEEK_SET) == 0 &&
                         fwrite(header, sizeof header, 1, coder.shards[i]) == 1);
  }
  finish_outputs();
  printf("%s.000 to %s.%03u: %llu bytes as %u+%u shards, on %s\n", prefix, prefix, n - 1,
         (unsigned long long)split.file_bytes, split.k, split.m, coder.space.where);
  stop(&coder);
}

/* ---- Join ---- */

/* Passes over a file that is no sound shard, with a warning. */
static void open_shards(const Job* job, Split* split, FILE** shards) {
  const char* first = NULL;
  for (int i = 0; i < job->n_paths; ++i) {
    const char* path = job->paths[i];
    uint8_t header[kHeaderBytes] = {0};
    Split found;
    unsigned index = 0;
    FILE* file = fopen(path, "rb");
    const int is_read =
        file != NULL && (fread(header, sizeof header, 1, file) == 1 || !ferror(file));
    const char* fault = is_read ? read_header(header, &found, &index) : strerror(errno);
    if (is_read && fault == NULL) {
      if (first == NULL) first = path, *split = found;
      if (!same_split(split, &found))
        die(kFailed, "%s and %s are from different splits", first, path);
      if (shards[index] == NULL) {
        shards[index] = file;
        continue;
      }
      fault = "that shard was given already";
    }
    fprintf(stderr, "%s: passing over %s: %s\n", kProgram, path, fault);
    if (file != NULL) fclose(file);
  }
  if (first == NULL) die(kFailed, "none of the files is a usable shard");
}

static int read_block(FILE* shard, const Split* split, uint64_t stripe, unsigned index,
                      uint8_t* block, size_t length) {
  const uint64_t offset = kHeaderBytes + stripe * (split->block_bytes + kChecksumBytes);
  uint8_t stored[kChecksumBytes];
  uint8_t actual[kChecksumBytes];
  if (shard == NULL || fseeko(shard, (off_t)offset, SEEK_SET) != 0 ||
      fread(block, length, 1, shard) != 1 || fread(stored, sizeof stored, 1, shard) != 1) {
    return 0;
  }
  block_checksum(block, length, stripe, index, actual);
  return memcmp(stored, actual, sizeof stored) == 0;
}

static void join_file(const Job* job) {
  Coder coder = {.code = NULL};
  Split split;
  open_shards(job, &split, coder.shards);
  start(&coder, &split, job->backend);
  FILE* output = begin_output(job->output);

  uint8_t* blocks = coder.space.host;
  uint8_t was_reported[SHEAF_MAX_SHARDS] = {0};
  const size_t stripe_bytes = split.k * split.block_bytes;
  for (uint64_t stripe = 0, done = 0; done < split.file_bytes; ++stripe, done += stripe_bytes) {
    const size_t bytes =
        split.file_bytes - done < stripe_bytes ? split.file_bytes - done : stripe_bytes;
    const size_t length = block_length(&split, bytes);
    uint8_t present[SHEAF_MAX_SHARDS] = {0};
    unsigned sound = 0;
    for (unsigned i = 0; i < split.k + split.m && sound < split.k; ++i) {
      present[i] = read_block(coder.shards[i], &split, stripe, i, blocks + i * length, length);
      sound += present[i];
      if (present[i] || coder.shards[i] == NULL || was_reported[i]) continue;
      fprintf(stderr, "%s: shard %u is damaged or cut short\n", kProgram, i);
      was_reported[i] = 1;
    }
    if (sound < split.k) {
      die(kFailed, "from byte %llu on, %u shards are sound and %u are needed",
          (unsigned long long)done, sound, split.k);
    }
    code_stripe(&coder, &split, length, present);
    XXH3_64bits_update(coder.checksum, blocks, bytes);
    must_for(job->output, fwrite(blocks, bytes, 1, output) == 1);
  }
  if (XXH3_64bits_digest(coder.checksum) != split.file_checksum) {
    die(kFailed, "the result does not have the checksum of the file that was split");
  }
  finish_outputs();
  printf("%s: %llu bytes, on %s\n", job->output, (unsigned long long)split.file_bytes,
         coder.space.where);
  for (int i = 0; i < SHEAF_MAX_SHARDS; ++i) {
    if (coder.shards[i] != NULL) fclose(coder.shards[i]);
  }
  stop(&coder);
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
  static const struct option kOptions[] = {{"data", required_argument, NULL, 'k'},
                                           {"parity", required_argument, NULL, 'm'},
                                           {"matrix", required_argument, NULL, 'x'},
                                           {"output", required_argument, NULL, 'o'},
                                           {"backend", required_argument, NULL, 'b'},
                                           {"help", no_argument, NULL, 'h'},
                                           {NULL, 0, NULL, 0}};
  Job job = {.split = {.k = 4, .m = 2}};
  for (int option; (option = getopt_long(argc, argv, "k:m:o:b:h", kOptions, NULL)) != -1;) {
    if (option == 'k') job.split.k = read_count("--data", optarg);
    if (option == 'm') job.split.m = read_count("--parity", optarg);
    if (option == 'x') job.split.matrix = (unsigned)choose("--matrix", optarg, matrix_name);
    if (option == 'o') job.output = optarg;
    if (option == 'b') job.backend = choose_backend(optarg);
    if (option == 'h' || option == '?') {
      fputs(kUsage, option == 'h' ? stdout : stderr);
      return option == 'h' ? 0 : kBadUsage;
    }
  }
  const char* command = optind < argc ? argv[optind] : "";
  job.paths = argv + optind + 1;
  job.n_paths = argc - optind - 1;
  if (strcmp(command, "split") == 0) {
    if (job.n_paths != 1) die(kBadUsage, "split takes one file");
    split_file(&job);
  } else if (strcmp(command, "join") == 0) {
    if (job.output == NULL || job.n_paths < 1) die(kBadUsage, "join takes --output, and shards");
    join_file(&job);
  } else {
    die(kBadUsage, "the command is '%s'; it must be split or join", command);
  }
  return 0;
}

/* NOLINTEND(concurrency-mt-unsafe) */
