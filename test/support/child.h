#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "support/eventually.h"

namespace sheaf::test {

// Forks. A child that hangs is ended by its alarm.
template <class Body>
bool holds_in_a_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kMaxWait.count());
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace sheaf::test
