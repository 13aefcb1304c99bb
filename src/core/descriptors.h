// Keeps Sheaf's own descriptors away from the standard ones.
#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace sheaf {

// A standard descriptor that was closed must stay closed, or the program's output would go into a
// file of Sheaf's. A failed call's -1 passes through.
inline int above_standard(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const bool closes_on_exec = (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0;
  const int moved =
      fcntl(descriptor, closes_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, STDERR_FILENO + 1);
  close(descriptor);
  return moved;
}

}  // namespace sheaf
