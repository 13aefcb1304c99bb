#define _GNU_SOURCE

#include "tools/program.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* NOLINTBEGIN(concurrency-mt-unsafe) */

typedef struct {
  FILE* file;
  char target[PATH_MAX]; /* with any link followed */
  char partial[PATH_MAX + 8];
  IfTaken if_taken;
  volatile sig_atomic_t has_claimed_target;
} Output;

static Output outputs[SHEAF_MAX_SHARDS];
static volatile sig_atomic_t n_outputs;

static void remove_partial_outputs(void) {
  for (int i = 0; i < n_outputs; ++i) {
    unlink(outputs[i].partial);
    if (outputs[i].has_claimed_target) unlink(outputs[i].target);
  }
}

static void on_signal(int number) {
  remove_partial_outputs();
  signal(number, SIG_DFL);
  raise(number);
}

void die(int status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: ", kProgram);
  vfprintf(stderr, format, arguments);
  fputs(status == kBadUsage ? " (see --help)\n" : "\n", stderr);
  va_end(arguments);
  remove_partial_outputs();
  exit(status);
}

void must(sheaf_status_t status) {
  if (status != SHEAF_OK) die(kFailed, "%s", sheaf_last_error());
}

int choose(const char* option, const char* text, const char* (*name)(int)) {
  char choices[512] = "";
  for (int i = 0; name(i) != NULL; ++i) {
    const size_t used = strlen(choices);
    if (strcasecmp(text, name(i)) == 0) return i;
    snprintf(choices + used, sizeof choices - used, "%s%s", i > 0 ? ", " : "", name(i));
  }
  die(kBadUsage, "%s is '%s'; the choices are %s", option, text, choices);
}

static const char* backend_name(int i) { return sheaf_backend_name((sheaf_backend_t)i); }

sheaf_backend_t choose_backend(const char* text) {
  return (sheaf_backend_t)choose("--backend", text, backend_name);
}

/* Who besides its owner may use a file. */
typedef struct {
  mode_t mode;
  gid_t group;
} Access;

/* Under an ACL, the mode's bits do not say who is let in. */
static Access access_of(const char* path, const struct stat* about) {
  const int has_acl = getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
  return (Access){about->st_mode & (has_acl ? S_IRWXU : 0777), about->st_gid};
}

/* For a file that gets another group: the group and others keep only what both had. */
static mode_t without_group(mode_t mode) {
  const mode_t both = mode & mode >> 3 & S_IRWXO;
  return (mode & S_IRWXU) | both << 3 | both;
}

/* Gives the second's group. The first's owner keeps its own permissions. */
static Access common_access(Access first, Access second) {
  const mode_t mode = first.mode & (second.mode | S_IRWXU);
  const int has_other_group = first.group != (gid_t)-1 && first.group != second.group;
  return (Access){has_other_group ? without_group(mode) : mode, second.group};
}

/* What the inputs so far have in common. */
static Access shared = {0777, (gid_t)-1};

void inherit_permissions(const char* input) {
  struct stat about;
  must_for(input, stat(input, &about) == 0);
  shared = common_access(shared, access_of(input, &about));
}

/* `old` is the file that the output replaces, or NULL. */
static int set_access(int descriptor, const char* path, const struct stat* old) {
  const mode_t mask = umask(0);
  umask(mask);
  Access given =
      common_access(old != NULL ? access_of(path, old) : (Access){0666 & ~mask, (gid_t)-1}, shared);
  /* A folder's default ACL would let some users in, or shut some out, whatever the mode. */
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", path);
  if (getxattr(dirname(folder), "system.posix_acl_default", NULL, 0) > 0) given.mode &= S_IRWXU;
  const int has_group = fchown(descriptor, (uid_t)-1, given.group) == 0;
  return fchmod(descriptor, has_group ? given.mode : without_group(given.mode)) == 0;
}

static void refuse_taken(const char* path) {
  die(kFailed, "%s exists; remove it, or give another --output", path);
}

FILE* begin_output(const char* path, IfTaken if_taken) {
  const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                         SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
  Output* output = &outputs[n_outputs];
  struct stat old;
  const int exists = lstat(path, &old) == 0;
  must_for(path, exists || errno == ENOENT);
  output->if_taken = if_taken;
  snprintf(output->target, sizeof output->target, "%s", path);
  if (exists) {
    if (if_taken == kRefuse) refuse_taken(path);
    if (realpath(path, output->target) == NULL)
      die(kFailed, "%s is a link that cannot be followed: %s", path, strerror(errno));
    must_for(path, stat(output->target, &old) == 0 && access(output->target, W_OK) == 0);
    if (!S_ISREG(old.st_mode)) die(kFailed, "%s exists, and is not a regular file", path);
  }

  for (size_t i = 0; i < sizeof signals / sizeof *signals; ++i) {
    if (signal(signals[i], on_signal) == SIG_IGN) signal(signals[i], SIG_IGN);
  }
  signal(SIGPIPE, SIG_IGN); /* a warning that no one reads should not end the work */
  const char* slash = strrchr(output->target, '/');
  const int max_length = (slash != NULL ? (int)(slash + 1 - output->target) : 0) + NAME_MAX - 7;
  snprintf(output->partial, sizeof output->partial, "%.*s.XXXXXX", max_length, output->target);
  const int descriptor = mkstemp(output->partial);
  must_for(path, descriptor >= 0);
  n_outputs = n_outputs + 1;
  output->file = fdopen(descriptor, "wb");
  must_for(path,
           output->file != NULL && set_access(descriptor, output->target, exists ? &old : NULL));
  return output->file;
}

void finish_outputs(void) {
  for (int i = 0; i < n_outputs; ++i) {
    FILE* file = outputs[i].file;
    must_for(outputs[i].target, fflush(file) == 0 && fsync(fileno(file)) == 0 && fclose(file) == 0);
  }
  /* In order, so that of two programs that want the same names, one gets all. */
  for (Output* output = outputs; output < outputs + n_outputs; ++output) {
    if (output->if_taken == kReplace) continue;
    const int claim = open(output->target, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (claim < 0 && errno == EEXIST) refuse_taken(output->target);
    output->has_claimed_target = claim >= 0;
    must_for(output->target, claim >= 0 && close(claim) == 0);
  }
  for (int i = 0; i < n_outputs; ++i)
    must_for(outputs[i].target, rename(outputs[i].partial, outputs[i].target) == 0);
  n_outputs = 0;
}

Workspace open_workspace(sheaf_backend_t backend, size_t bytes) {
  const sheaf_executor_params_t params = {.size = sizeof params, .backend = backend};
  Workspace space;
  char device[256];
  const char* detail = device;
  must(sheaf_executor_create(&params, &space.ex));
  must(sheaf_mem_alloc(NULL, bytes, &space.host));
  if (backend == SHEAF_CPU) {
    space.device = space.host;
    must(sheaf_cpu_isa(&detail));
  } else {
    must(sheaf_mem_alloc(space.ex, bytes, &space.device));
    must(sheaf_device_name(backend, 0, device, sizeof device));
  }
  snprintf(space.where, sizeof space.where, "%s (%s)", sheaf_backend_name(backend), detail);
  return space;
}

void close_workspace(const Workspace* space) {
  if (space->device != space->host) must(sheaf_mem_free(space->ex, space->device));
  must(sheaf_mem_free(NULL, space->host));
  must(sheaf_executor_destroy(space->ex));
}

/* NOLINTEND(concurrency-mt-unsafe) */
