#include "executor/process.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <new>

#include "core/backoff.h"
#include "core/cancellation.h"

namespace sheaf {
namespace {

struct Registry {
  std::mutex mutex;
  std::list<Pausable*> threads;
  bool has_exit_handler[SHEAF_HIP + 1] = {};
};

// Never destroyed, since a static destructor may still destroy an executor.
Registry& registry() {
  alignas(Registry) static unsigned char room[sizeof(Registry)];
  static auto* const instance = new (room) Registry;
  return *instance;
}

// Exit goes on after a while in any case, since a thread may be stuck in a driver or a user's
// operator.
void pause_all() {
  constexpr Duration kLongestWait = std::chrono::seconds(5);
  const NoCancellation no_cancellation;
  const std::lock_guard<std::mutex> lock(registry().mutex);
  for (Pausable* thread : registry().threads) thread->request_pause();
  Backoff backoff(kHostSpin);
  for (const Pausable* thread : registry().threads) {
    while (thread->is_pausing() && backoff.waited() < kLongestWait) backoff.spin_or_nap();
  }
}

[[gnu::constructor]] void watch_for_fork() {
  const auto before = [] { registry().mutex.lock(); };
  const auto in_parent = [] { registry().mutex.unlock(); };
  const auto in_child = [] {
    ++process_generation;
    registry().threads.clear();
    registry().mutex.unlock();
  };
  registry();  // so that no fork can meet its construction
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace

PauseAtExit::PauseAtExit(Pausable* thread, sheaf_backend_t backend) {
  Registry& all = registry();
  const std::lock_guard<std::mutex> lock(all.mutex);
  if (!all.has_exit_handler[backend] && std::atexit(pause_all) != 0) throw std::bad_alloc();
  all.has_exit_handler[backend] = true;
  entry_ = all.threads.insert(all.threads.end(), thread);
}

PauseAtExit::~PauseAtExit() {
  const std::lock_guard<std::mutex> lock(registry().mutex);
  registry().threads.erase(entry_);
}

}  // namespace sheaf
