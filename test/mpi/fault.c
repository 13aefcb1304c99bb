/* Preloaded into sheaf_checkpoint. With FAULT="RANK STEP kill" or "RANK STEP full", that rank is
 * killed, or finds the disk full, at its STEP-th write, sync or rename. */
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int strikes(void) {
  static long steps;
  char* rest = secure_getenv("FAULT");
  const long rank = strtol(rest, &rest, 10);
  if (rank != strtol(secure_getenv("OMPI_COMM_WORLD_RANK"), NULL, 10)) return 0;
  if (++steps != strtol(rest, &rest, 10)) return 0;
  close(creat("struck", 0666));
  if (strcmp(rest, " kill") == 0) {
    usleep(50000); /* so that the others get as far as they can */
    raise(SIGKILL);
  }
  errno = ENOSPC;
  return 1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  return strikes() ? -1 : syscall(SYS_pwrite64, file, bytes, count, offset);
}

int fsync(int file) { return strikes() ? -1 : (int)syscall(SYS_fsync, file); }

int rename(const char* from, const char* to) {
  return strikes() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
