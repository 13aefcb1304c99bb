#define _GNU_SOURCE

#include "launcher.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/program.h"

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

/* The parent's side of one allgather. Gives 0 once any rank has gone, or keeps the others waiting.
 */
static int serve(struct pollfd* lines, unsigned ranks, int timeout_ms) {
  char* all = NULL;
  size_t bytes = 0;
  int is_whole = 1;
  for (unsigned rank = 0; rank < ranks; ++rank) lines[rank].events = POLLIN;
  for (unsigned heard = 0; heard < ranks && is_whole;) {
    is_whole = poll(lines, ranks, heard > 0 ? timeout_ms : -1) > 0;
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

/* After one has failed, the others get a while to say why, and those that are stuck are killed. */
static int reap(pid_t* children, unsigned ranks) {
  enum { kNapMicroseconds = 10000, kNapsOfGrace = 500 };
  int result = 0;
  for (unsigned left = ranks, naps = 0; left > 0; naps += result != 0) {
    usleep(kNapMicroseconds);
    for (unsigned rank = 0; rank < ranks; ++rank) {
      int status = 0;
      if (children[rank] == 0) continue;
      if (naps >= kNapsOfGrace) kill(children[rank], SIGKILL);
      if (waitpid(children[rank], &status, WNOHANG) == 0) continue;
      if (WIFSIGNALED(status)) {
        fprintf(stderr, "%s: rank %u died of signal %d\n", kProgram, rank, WTERMSIG(status));
      }
      if (status != 0) result = kFailed;
      children[rank] = 0;
      --left;
    }
  }
  return result;
}

int launch(GroupParams params, int (*body)(GroupParams params)) {
  struct pollfd lines[kMaxRanks] = {{0}};
  pid_t children[kMaxRanks] = {0};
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
    children[params.rank] = child;
    close(ends[1]);
  }
  while (serve(lines, params.size, (int)(1000 * params.timeout_s))) continue;
  for (unsigned rank = 0; rank < params.size; ++rank) close(lines[rank].fd);
  return reap(children, params.size);
}
