/* Reduces raw array files, as NumPy's `tofile` writes them, into one.
 *
 * The files go through a buffer of fixed size, a slice of each at a time. The output appears under
 * its name only once it is whole, so it may be one of the inputs. */
#define _GNU_SOURCE

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/program.h"

/* There is one thread. NOLINTBEGIN(concurrency-mt-unsafe) */

const char kProgram[] = "reduce_files";

static const char kUsage[] =
    "usage: reduce_files --type TYPE --output FILE [options] INPUT...\n"
    "Reduces raw arrays of one size, in this machine's byte order, element by element.\n"
    "  -t, --type TYPE     such as float32, bfloat16 or int64; sheaf_info lists all\n"
    "  -o, --output FILE   may be one of the inputs\n"
    "      --op OP         sum (the default), prod, min, max, avg, or a logical or bitwise one\n"
    "      --alpha X       scales the result: a number, or a fraction such as 1/3\n"
    "  -b, --backend NAME  cpu (the default), cuda or hip\n";

typedef struct {
  sheaf_dtype_t dtype;
  sheaf_op_t op;
  double alpha;
  sheaf_backend_t backend;
  const char* output;
  char** inputs;
  size_t n_inputs;
} Job;

/* ---- The command line ---- */

static const char* dtype_name(int i) { return sheaf_dtype_name((sheaf_dtype_t)i); }
static const char* op_name(int i) { return sheaf_op_name((sheaf_op_t)i); }

static double read_alpha(const char* text) {
  char* end;
  double alpha = strtod(text, &end);
  if (end != text && end[0] == '/' && end[1] != '\0') alpha /= strtod(end + 1, &end);
  if (end == text || *end != '\0' || !isfinite(alpha)) {
    die(kBadUsage, "--alpha is '%s'; it must be finite, and written as 0.25 or 1/3", text);
  }
  return alpha;
}

static Job read_job(int argc, char** argv) {
  static const struct option kOptions[] = {{"type", required_argument, NULL, 't'},
                                           {"output", required_argument, NULL, 'o'},
                                           {"op", required_argument, NULL, 'p'},
                                           {"alpha", required_argument, NULL, 'a'},
                                           {"backend", required_argument, NULL, 'b'},
                                           {"help", no_argument, NULL, 'h'},
                                           {NULL, 0, NULL, 0}};
  Job job = {SHEAF_DTYPE_SENTINEL, SHEAF_SUM, 1.0, SHEAF_CPU, NULL, NULL, 0};
  for (int option; (option = getopt_long(argc, argv, "t:o:b:h", kOptions, NULL)) != -1;) {
    if (option == 't') job.dtype = (sheaf_dtype_t)choose("--type", optarg, dtype_name);
    if (option == 'o') job.output = optarg;
    if (option == 'p') job.op = (sheaf_op_t)choose("--op", optarg, op_name);
    if (option == 'a') job.alpha = read_alpha(optarg);
    if (option == 'b') job.backend = choose_backend(optarg);
    if (option == 'h' || option == '?') {
      fputs(kUsage, option == 'h' ? stdout : stderr);
      exit(option == 'h' ? 0 : kBadUsage);
    }
  }
  job.inputs = argv + optind;
  job.n_inputs = (size_t)(argc - optind);
  if (job.dtype == SHEAF_DTYPE_SENTINEL) die(kBadUsage, "--type is missing");
  if (job.output == NULL) die(kBadUsage, "--output is missing");
  if (job.n_inputs < 1 || job.n_inputs > SHEAF_MAX_SOURCES) {
    die(kBadUsage, "there are %zu inputs; give 1 to %d", job.n_inputs, SHEAF_MAX_SOURCES);
  }
  return job;
}

/* ---- Files ---- */

/* Opens the file anew for each slice, so that the limit on open files is no limit on inputs. */
static void read_slice(const char* path, off_t offset, char* slice, size_t bytes) {
  FILE* file = fopen(path, "rb");
  must_for(path, file != NULL && fseeko(file, offset, SEEK_SET) == 0);
  if (fread(slice, 1, bytes, file) != bytes) {
    die(kFailed, "%s: %s", path, ferror(file) ? strerror(errno) : "it shrank while it was read");
  }
  fclose(file);
}

static off_t input_size(const Job* job, const char* path) {
  static const char kNumpyMagic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
  char start[sizeof kNumpyMagic] = "";
  struct stat about;
  must_for(path, stat(path, &about) == 0);
  if (!S_ISREG(about.st_mode)) die(kFailed, "%s is not a regular file", path);
  if (about.st_size >= 64) read_slice(path, 0, start, sizeof start);
  if (memcmp(start, kNumpyMagic, sizeof start) == 0) {
    die(kFailed, "%s has a .npy header; write the bare array with tofile()", path);
  }
  if (about.st_size % (off_t)sheaf_dtype_size(job->dtype) != 0) {
    die(kFailed, "%s has %lld bytes, which is not a whole number of %s elements", path,
        (long long)about.st_size, sheaf_dtype_name(job->dtype));
  }
  return about.st_size;
}

static off_t common_size(const Job* job) {
  const off_t size = input_size(job, job->inputs[0]);
  for (size_t j = 1; j < job->n_inputs; ++j) {
    const off_t other = input_size(job, job->inputs[j]);
    if (other != size) {
      die(kFailed, "%s has %lld bytes and %s has %lld; the inputs must be one size", job->inputs[0],
          (long long)size, job->inputs[j], (long long)other);
    }
  }
  return size;
}

/* ---- The reduction ---- */

/* The slices lie `stride` apart from `block` on, and the result replaces the first. */
static sheaf_status_t reduce(const Job* job, sheaf_executor_t* ex, char* block, size_t stride,
                             size_t bytes) {
  return sheaf_reduce_strided(ex, block, block, block + stride, job->n_inputs - 1, stride,
                              bytes / sheaf_dtype_size(job->dtype), job->dtype, job->op,
                              job->alpha);
}

int main(int argc, char** argv) {
  const Job job = read_job(argc, argv);
  const off_t size = common_size(&job);
  /* An odd number of cache lines, so that the slices fall in different cache sets. */
  const size_t stride = (kBufferBytes / job.n_inputs / 64 | 1) * 64;
  const size_t block_bytes = stride * job.n_inputs;

  const Workspace space = open_workspace(job.backend, block_bytes);
  must(reduce(&job, space.ex, space.device, stride, 0)); /* refuses a bad operator or alpha now */

  for (size_t j = 0; j < job.n_inputs; ++j) inherit_permissions(job.inputs[j]);
  FILE* output = begin_output(job.output, kReplace);
  for (off_t done = 0; done < size; done += (off_t)stride) {
    const size_t bytes = size - done < (off_t)stride ? (size_t)(size - done) : stride;
    for (size_t j = 0; j < job.n_inputs; ++j) {
      read_slice(job.inputs[j], done, (char*)space.host + j * stride, bytes);
    }
    must(sheaf_mem_copy(space.ex, space.device, space.host, block_bytes));
    must(reduce(&job, space.ex, space.device, stride, bytes));
    must(sheaf_mem_copy(space.ex, space.host, space.device, bytes));
    must_for(job.output, fwrite(space.host, 1, bytes, output) == bytes);
  }
  finish_outputs();

  printf("%s: the %s of %zu arrays of %lld %s, on %s\n", job.output, sheaf_op_name(job.op),
         job.n_inputs, (long long)(size / (off_t)sheaf_dtype_size(job.dtype)),
         sheaf_dtype_name(job.dtype), space.where);
  close_workspace(&space);
  return 0;
}

/* NOLINTEND(concurrency-mt-unsafe) */
