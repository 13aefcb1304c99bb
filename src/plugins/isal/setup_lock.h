// Held while a function is taken over, and across fork, so that no child inherits half a loaded
// library. No call of ISA-L's takes it.
//
// Its holder needs the loader's lock, which a waiter may hold. So each wait has a limit.
#pragma once

#include <pthread.h>

#include <ctime>

namespace sheaf::isal {

class SetupLock {
 public:
  SetupLock() : is_held_(acquire()) {}
  SetupLock(const SetupLock&) = delete;
  SetupLock& operator=(const SetupLock&) = delete;
  ~SetupLock() { release(is_held_); }

  bool is_held() const { return is_held_; }

  static void hold_across_fork() {
    [[gnu::tls_model("initial-exec")]] static thread_local bool is_held_for_fork = false;
    pthread_atfork([] { is_held_for_fork = acquire(); }, [] { release(is_held_for_fork); },
                   [] { pthread_mutex_init(&mutex_, nullptr); });
  }

 private:
  static bool acquire() {
    timespec limit{};
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 1;
    return pthread_mutex_timedlock(&mutex_, &limit) == 0;
  }
  static void release(bool is_held) {
    if (is_held) pthread_mutex_unlock(&mutex_);
  }

  static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  const bool is_held_;
};

}  // namespace sheaf::isal
