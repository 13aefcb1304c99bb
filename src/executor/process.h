// The two events in a process's life that threads and GPU runtimes do not survive: fork and exit.
#pragma once

#include <list>

#include "core/error.h"

namespace sheaf {

// Tells a child of fork that an object was made by its parent.
class ProcessStamp {
 public:
  ProcessStamp();

  bool is_inherited() const { return forks_ != forks_so_far; }

  Status check(const char* name) const {
    if (!is_inherited()) return SHEAF_OK;
    return fail(SHEAF_ERR_INVALID_ARG,
                "%s was created before fork, and only the parent process can use it", name);
  }

 private:
  // Written only in a child that has one thread yet.
  static inline unsigned forks_so_far = 0;

  const unsigned forks_ = forks_so_far;
};

// A thread that must stop touching payloads and GPU runtimes before exit tears them down.
class Pausable {
 public:
  virtual void pause() = 0;

 protected:
  ~Pausable() = default;
};

// While this lives, exit pauses the thread.
class PauseAtExit {
 public:
  // The back end's runtime has started, so its own exit handlers run after ours.
  PauseAtExit(Pausable* thread, sheaf_backend_t backend);
  PauseAtExit(const PauseAtExit&) = delete;
  PauseAtExit& operator=(const PauseAtExit&) = delete;
  ~PauseAtExit();

 private:
  std::list<Pausable*>::iterator entry_;
};

}  // namespace sheaf
