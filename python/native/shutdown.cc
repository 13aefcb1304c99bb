#include "shutdown.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace sheaf::python {
namespace {

constexpr std::chrono::seconds kMaxWait{5};
constexpr std::chrono::milliseconds kPollInterval{1};

// The GIL guards these.
bool has_run_atexit = false;
bool is_shutting_down = false;
int threads_in_calls = 0;

thread_local int call_depth = 0;  // a call may reach another through Python
thread_local bool is_exiting_thread = false;

[[noreturn]] void sleep_forever() {
  for (;;) pause();
}

void stop_if_shutting_down() {
  if (!is_shutting_down || is_exiting_thread) return;
  PyEval_SaveThread();
  sleep_forever();
}

// The threads inside calls, if this is the only thread.
int own_calls() { return call_depth > 0 ? 1 : 0; }

void shut_down(void* /*unused*/) noexcept {
  if (!has_run_atexit) return;  // the handlers were only cleared, as multiprocessing does
  is_shutting_down = is_exiting_thread = true;
  const auto deadline = std::chrono::steady_clock::now() + kMaxWait;
  // The first round also lets a thread that is between two calls reach the next.
  do {
    const GilRelease unlocked;
    std::this_thread::sleep_for(kPollInterval);
  } while (threads_in_calls > own_calls() && std::chrono::steady_clock::now() < deadline);
}

}  // namespace

void register_shutdown() {
  // A later handler may join a thread that calls Sheaf, so ours must not stop threads itself. The
  // atexit module drops the handlers' arguments after the last handler, and that runs shut_down.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*capsule*/) { has_run_atexit = true; }),
      nb::capsule(&has_run_atexit, shut_down));
  pthread_atfork(nullptr, nullptr, [] { threads_in_calls = own_calls(); });
  // A daemon thread never gives up what it refers to. NB_DOMAIN confines this to Sheaf's module.
  nb::set_leak_warnings(false);
}

CallScope::CallScope() {
  if (call_depth++ > 0) return;
  stop_if_shutting_down();
  ++threads_in_calls;
}

CallScope::~CallScope() {
  if (--call_depth > 0) return;
  --threads_in_calls;
  stop_if_shutting_down();
}

void restore_thread(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {  // the unwinding of pthread_exit
    sleep_forever();
  }
}

}  // namespace sheaf::python
