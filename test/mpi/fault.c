/* Preloaded into sheaf_checkpoint. With FAULT="RANK STEP KIND", that rank meets a fault at its
 * STEP-th write, sync, rename or removal. The kinds are these:
 *
 * - kill: it is killed.
 * - full: the disk is full.
 * - scribble: the file SCRIBBLED changes through a mapping, and its times do not, as on tmpfs.
 * - add: the file SCRIBBLED is created.
 * - garble: a write succeeds, with a wrong first byte.
 *
 * With FAULT="RANK 0 nfs", each of its renames is done, and then reported as failed.
 * CLOCK_BACK sets the time of day back by so many seconds. */
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void scribble(void) {
  const int file = open(secure_getenv("SCRIBBLED"), O_RDWR);
  struct stat before;
  if (file < 0 || fstat(file, &before) != 0) abort();
  char* bytes = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  bytes[0] ^= 1;
  futimens(file, (struct timespec[]){before.st_atim, before.st_mtim});
}

/* The rest of FAULT, or NULL if it is for another rank. */
static char* own_fault(void) {
  char* rest = secure_getenv("FAULT");
  const long rank = strtol(rest, &rest, 10);
  return rank == strtol(secure_getenv("OMPI_COMM_WORLD_RANK"), NULL, 10) ? rest : NULL;
}

static void leave_mark(void) { close(creat(secure_getenv("STRUCK"), 0666)); }

enum Effect { kNone, kFails, kGarbles };

static enum Effect next_step(void) {
  static long steps;
  char* rest = own_fault();
  if (rest == NULL || ++steps != strtol(rest, &rest, 10)) return kNone;
  leave_mark();
  if (strcmp(rest, " garble") == 0) return kGarbles;
  if (strcmp(rest, " scribble") == 0) scribble();
  if (strcmp(rest, " add") == 0) close(creat(secure_getenv("SCRIBBLED"), 0666));
  if (strcmp(rest, " kill") == 0) {
    usleep(50000); /* so that the others get as far as they can */
    raise(SIGKILL);
  }
  errno = ENOSPC;
  return strcmp(rest, " full") == 0 ? kFails : kNone;
}

static int strikes(void) { return next_step() == kFails; }

/* MPI removes files of its own. */
static int is_sheafs(int folder, const char* name) {
  return folder != AT_FDCWD || strstr(name, ".sheaf") != NULL;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  const enum Effect effect = next_step();
  if (effect == kNone) return syscall(SYS_pwrite64, file, bytes, count, offset);
  const char wrong = (char)~*(const char*)bytes;
  return effect == kFails ? -1 : syscall(SYS_pwrite64, file, &wrong, 1, offset);
}

int clock_gettime(clockid_t clock, struct timespec* now) {
  const char* back = secure_getenv("CLOCK_BACK");
  const int result = (int)syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME && back != NULL) now->tv_sec -= strtol(back, NULL, 10);
  return result;
}

int fsync(int file) { return strikes() ? -1 : (int)syscall(SYS_fsync, file); }

int syncfs(int file) { return strikes() ? -1 : (int)syscall(SYS_syncfs, file); }

int unlinkat(int folder, const char* name, int flags) {
  return is_sheafs(folder, name) && strikes() ? -1
                                              : (int)syscall(SYS_unlinkat, folder, name, flags);
}

int unlink(const char* name) { return unlinkat(AT_FDCWD, name, 0); }

int renameat(int from_folder, const char* from, int to_folder, const char* to) {
  if (strikes() || renameat2(from_folder, from, to_folder, to, 0) != 0) return -1;
  const char* fault = own_fault();
  if (fault == NULL || strcmp(fault, " 0 nfs") != 0) return 0;
  leave_mark();
  errno = ENOENT;
  return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
