#define _GNU_SOURCE

#include "launcher.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

typedef struct {
  int socket;
  unsigned ranks;
} Line;

static int put(int socket, const void* data, size_t bytes) {
  return send(socket, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static int get(int socket, void* data, size_t bytes) {
  return recv(socket, data, bytes, MSG_WAITALL) == (ssize_t)bytes;
}

static int allgather(void* context, const void* mine, void* all, size_t bytes) {
  const Line* line = context;
  const int met = put(line->socket, &bytes, sizeof bytes) && put(line->socket, mine, bytes) &&
                  get(line->socket, all, line->ranks * bytes);
  return met ? 0 : -1;
}

/* The parent's side of one allgather. Gives 0 once any rank has gone. */
static int serve(struct pollfd* lines, unsigned ranks) {
  char* all = NULL;
  size_t bytes = 0;
  int is_whole = 1;
  for (unsigned rank = 0; rank < ranks; ++rank) lines[rank].events = POLLIN;
  for (unsigned heard = 0; heard < ranks && is_whole;) {
    is_whole = poll(lines, ranks, -1) > 0;
    for (unsigned rank = 0; rank < ranks && is_whole; ++rank) {
      if (lines[rank].revents == 0) continue;
      is_whole = get(lines[rank].fd, &bytes, sizeof bytes);
      if (is_whole && all == NULL) all = malloc(ranks * bytes);
      is_whole = is_whole && all != NULL && get(lines[rank].fd, all + rank * bytes, bytes);
      lines[rank].events = 0;
      ++heard;
    }
  }
  for (unsigned rank = 0; rank < ranks && is_whole; ++rank) {
    is_whole = put(lines[rank].fd, all, ranks * bytes);
  }
  free(all);
  return is_whole;
}

int launch(GroupParams params, int (*body)(GroupParams params)) {
  struct pollfd lines[kMostRanks] = {{0}};
  int result = 0;
  fflush(NULL);
  for (params.rank = 0; params.rank < params.size; ++params.rank) {
    int ends[2];
    must_for("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    lines[params.rank].fd = ends[0];
    const pid_t child = fork();
    must_for("fork", child >= 0);
    if (child == 0) {
      Line line = {ends[1], params.size};
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      for (unsigned rank = 0; rank <= params.rank; ++rank) close(lines[rank].fd);
      params.allgather = allgather;
      params.context = &line;
      exit(body(params)); /* NOLINT(concurrency-mt-unsafe) */
    }
    close(ends[1]);
  }
  while (serve(lines, params.size)) continue;
  for (unsigned rank = 0; rank < params.size; ++rank) close(lines[rank].fd);
  for (int status = 0; wait(&status) > 0;) {
    if (WIFSIGNALED(status))
      fprintf(stderr, "%s: a rank died of signal %d\n", kProgram, WTERMSIG(status));
    if (status != 0) result = kFailed;
  }
  return result;
}
