// Keeps daemon threads out of native code while Python exits. Python ends such a thread by
// unwinding its stack when it next asks for the GIL, and that aborts in C++, here or in PyTorch.
#pragma once

#include "errors.h"

namespace sheaf::python {

// Once every atexit handler has run, Python will wait a few seconds for the calls in progress.
void register_shutdown();

// Spans a call. During shutdown, any other thread than the exiting one sleeps for good at either
// end of it.
class CallScope {
 public:
  CallScope();
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
};

// Takes back the GIL, or sleeps for good if Python has stopped waiting for this thread.
void restore_thread(PyThreadState* state);

// Like nanobind's gil_scoped_release, which aborts during shutdown.
class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  ~GilRelease() { restore_thread(state_); }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

 private:
  PyThreadState* state_;
};

}  // namespace sheaf::python
