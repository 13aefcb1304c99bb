#include "executor/process.h"

#include <cstdlib>
#include <mutex>
#include <new>

#include "core/backoff.h"
#include "core/cancellation.h"

namespace sheaf {
namespace {

// executors_mutex guards this, and its construction.
struct Registry {
  std::list<Pausable*> threads;
  bool has_exit_handler[SHEAF_HIP + 1] = {};
};

// Never destroyed, since a static destructor may still destroy an executor.
Registry& registry() {
  alignas(Registry) static unsigned char storage[sizeof(Registry)];
  static auto* const instance = new (storage) Registry;
  return *instance;
}

// Exit goes on after a while in any case, since a thread may be stuck in a driver or a user's
// operator.
void pause_all() {
  constexpr Duration kMaxWait = std::chrono::seconds(5);
  const NoCancellation no_cancellation;
  const std::lock_guard<std::mutex> lock(executors_mutex);
  for (Pausable* thread : registry().threads) thread->request_pause();
  Backoff backoff(kHostSpin);
  for (const Pausable* thread : registry().threads) {
    while (thread->is_pausing() && backoff.waited() < kMaxWait) backoff.spin_or_nap();
  }
}

}  // namespace

PauseAtExit::PauseAtExit(Pausable* thread, sheaf_backend_t backend) {
  const std::lock_guard<std::mutex> lock(executors_mutex);
  executors_mutex.in_child = [] { registry().threads.clear(); };
  Registry& all = registry();
  if (!all.has_exit_handler[backend] && std::atexit(pause_all) != 0) throw std::bad_alloc();
  all.has_exit_handler[backend] = true;
  entry_ = all.threads.insert(all.threads.end(), thread);
}

PauseAtExit::~PauseAtExit() {
  const std::lock_guard<std::mutex> lock(executors_mutex);
  registry().threads.erase(entry_);
}

}  // namespace sheaf
