/* Preloaded beside UCC or an interposer. Once the program itself has started, it puts the
 * environment back, so that its children do not load those. A wrapper script passes them on. */
#define _GNU_SOURCE
#include "restore.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* The program has no other thread yet. NOLINTBEGIN(concurrency-mt-unsafe) */
__attribute__((constructor)) static void restore_environment(void) {
  static const char* const kVariables[] = {SHEAF_SAVED_VARIABLES};
  if (getenv(SHEAF_IS_PROGRAM) == NULL && dlsym(RTLD_DEFAULT, "MPI_Init") == NULL) {
    dlerror(); /* which the process must not find waiting */
    return;
  }
  unsetenv(SHEAF_IS_PROGRAM);
  for (size_t i = 0; i < sizeof kVariables / sizeof *kVariables; ++i) {
    char name[64];
    snprintf(name, sizeof name, SHEAF_SAVED_PREFIX "%s", kVariables[i]);
    const char* saved = getenv(name);
    if (saved == NULL) continue;
    *saved == '=' ? setenv(kVariables[i], saved + 1, 1) : unsetenv(kVariables[i]);
    unsetenv(name);
  }
}
/* NOLINTEND(concurrency-mt-unsafe) */
