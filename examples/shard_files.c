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
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "program.h"
#include "shard_format.h"

/* There is one thread. NOLINTBEGIN(concurrency-mt-unsafe) */

const char kProgram[] = "shard_files";

enum { kMostFiles = 1000 };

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

static void begin_shards(FILE** shards, const char* prefix, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.%03u", prefix, i);
    /* To replace a set one file at a time could leave too few of either. */
    if (access(path, F_OK) == 0) die(kFailed, "%s exists; remove it, or give --output", path);
    shards[i] = begin_output(path);
    must_for(path, fseeko(shards[i], kHeaderBytes, SEEK_SET) == 0);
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
    code_stripe(&coder, &split, length, NULL);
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
  stop(&coder);
}

/* ---- Join ---- */

typedef struct {
  const char* path;
  FILE* file; /* NULL if it is no shard */
  unsigned index;
  int was_reported;
} Shard;

/* Gives NULL, or why the file is no shard. */
static const char* open_shard(const char* path, Shard* shard, Split* split) {
  uint8_t header[kHeaderBytes] = {0};
  *shard = (Shard){path, fopen(path, "rb"), 0, 0};
  if (shard->file == NULL) return strerror(errno);
  const int is_read = fread(header, sizeof header, 1, shard->file) == 1 || !ferror(shard->file);
  const char* fault = is_read ? read_header(header, split, &shard->index) : "it cannot be read";
  if (fault != NULL) {
    fclose(shard->file);
    shard->file = NULL;
  }
  return fault;
}

static Split open_shards(const Job* job, Shard* shards) {
  const char* first = NULL;
  Split split = {0};
  Split found = {0};
  for (int i = 0; i < job->n_paths; ++i) {
    const char* path = job->paths[i];
    const char* fault = open_shard(path, &shards[i], &found);
    if (shards[i].file == NULL) {
      fprintf(stderr, "%s: passing over %s: %s\n", kProgram, path, fault);
      continue;
    }
    if (first == NULL) first = path, split = found;
    if (!same_split(&split, &found))
      die(kFailed, "%s and %s are from different splits", first, path);
  }
  if (first == NULL) die(kFailed, "none of the files is a usable shard");
  return split;
}

static int read_block(Shard* shard, const Split* split, uint64_t stripe, uint8_t* block,
                      size_t length) {
  const uint64_t offset = kHeaderBytes + stripe * (split->block_bytes + kChecksumBytes);
  uint8_t stored[kChecksumBytes];
  uint8_t actual[kChecksumBytes];
  if (fseeko(shard->file, (off_t)offset, SEEK_SET) == 0 &&
      fread(block, length, 1, shard->file) == 1 &&
      fread(stored, sizeof stored, 1, shard->file) == 1) {
    block_checksum(block, length, stripe, shard->index, actual);
    if (memcmp(stored, actual, sizeof stored) == 0) return 1;
  }
  if (!shard->was_reported)
    fprintf(stderr, "%s: %s is damaged or cut short\n", kProgram, shard->path);
  shard->was_reported = 1;
  return 0;
}

/* As `join -o FILE.*` would ask, with the output's name forgotten. */
static void refuse_to_replace_a_shard(const char* path) {
  struct stat about;
  Shard shard;
  Split split;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return;
  open_shard(path, &shard, &split);
  if (shard.file != NULL) die(kFailed, "--output is %s, which is a shard", path);
}

static void join_file(const Job* job) {
  refuse_to_replace_a_shard(job->output);
  Shard shards[kMostFiles];
  const Split split = open_shards(job, shards);
  Coder coder;
  start(&coder, &split, job->backend);
  FILE* output = begin_output(job->output);

  uint8_t* blocks = coder.space.host;
  const size_t stripe_bytes = split.k * split.block_bytes;
  for (uint64_t stripe = 0, done = 0; done < split.file_bytes; ++stripe, done += stripe_bytes) {
    const size_t bytes =
        split.file_bytes - done < stripe_bytes ? split.file_bytes - done : stripe_bytes;
    const size_t length = block_length(&split, bytes);
    uint8_t present[SHEAF_MAX_SHARDS] = {0};
    unsigned sound = 0;
    /* A second copy of a shard may make up for the first. */
    for (Shard* shard = shards; shard < shards + job->n_paths && sound < split.k; ++shard) {
      if (shard->file == NULL || present[shard->index]) continue;
      present[shard->index] =
          read_block(shard, &split, stripe, blocks + shard->index * length, length);
      sound += present[shard->index];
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
  for (int i = 0; i < job->n_paths; ++i) {
    if (shards[i].file != NULL) fclose(shards[i].file);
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
    if (job.n_paths > kMostFiles) die(kBadUsage, "join takes at most %d shards", kMostFiles);
    join_file(&job);
  } else {
    die(kBadUsage, "the command is '%s'; it must be split or join", command);
  }
  return 0;
}

/* NOLINTEND(concurrency-mt-unsafe) */
