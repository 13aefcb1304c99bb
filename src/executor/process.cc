#include "executor/process.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <new>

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

void pause_all() {
  const std::lock_guard<std::mutex> lock(registry().mutex);
  for (Pausable* thread : registry().threads) thread->pause();
}

}  // namespace

ProcessStamp::ProcessStamp() {
  const auto before = [] { registry().mutex.lock(); };
  const auto in_parent = [] { registry().mutex.unlock(); };
  const auto in_child = [] {
    ++forks_so_far;
    registry().threads.clear();
    registry().mutex.unlock();
  };
  // After an exception, the next stamp tries again.
  [[maybe_unused]] static const bool watching =
      pthread_atfork(before, in_parent, in_child) == 0 ? true : throw std::bad_alloc();
}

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
