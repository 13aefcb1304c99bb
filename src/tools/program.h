/* What sheaf_shards and the examples share: errors, outputs that appear only when they are whole,
 * and a buffer that the chosen back end can work on. There is one thread. */
#ifndef SHEAF_TOOLS_PROGRAM_H
#define SHEAF_TOOLS_PROGRAM_H

#include <errno.h>
#include <sheaf/sheaf.h>
#include <stdio.h>
#include <string.h>

enum { kFailed = 1, kBadUsage = 2, kBufferBytes = 16 << 20 };

extern const char kProgram[];

/* Removes every output that is not finished. */
__attribute__((noreturn, format(printf, 2, 3))) void die(int status, const char* format, ...);
void must(sheaf_status_t status);
/* Dies with errno's message. */
static inline void must_for(const char* path, int succeeded) {
  if (!succeeded) die(kFailed, "%s: %s", path, strerror(errno));
}

/* The position of `text`, in any letter case, among the names. */
int choose(const char* option, const char* text, const char* (*name)(int));
sheaf_backend_t choose_backend(const char* text);

/* Outputs that are begun later get no wider permissions than this input has. */
void inherit_permissions(const char* input);

typedef enum { kReplace, kRefuse } IfTaken;

/* Starts a file beside `path`, which takes that name in `finish_outputs`. */
FILE* begin_output(const char* path, IfTaken if_taken);
void finish_outputs(void);

/* On the CPU, `device` is `host`, and a copy between them costs nothing. */
typedef struct {
  sheaf_executor_t* ex;
  void* host;
  void* device;
  char where[300]; /* the back end, and its instruction set or device */
} Workspace;

Workspace open_workspace(sheaf_backend_t backend, size_t bytes);
void close_workspace(const Workspace* space);

#endif
