// The two events in a process's life that threads and GPU runtimes do not survive: fork and exit.
#pragma once

#include <list>

#include "core/error.h"
#include "core/fork.h"

namespace sheaf {

// Tells a child of fork that an object was made by its parent.
class ProcessStamp {
 public:
  Status check(const char* name) const {
    if (generation_ == process_generation) return SHEAF_OK;
    return fail(SHEAF_ERR_INVALID_ARG,
                "%s was created before fork, and only the parent process can use it", name);
  }

 private:
  const unsigned generation_ = process_generation;
};

// A thread that must stop touching payloads and GPU runtimes before exit tears them down.
class Pausable {
 public:
  virtual void request_pause() = 0;
  // Whether the thread has yet to act on that request.
  virtual bool is_pausing() const = 0;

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
