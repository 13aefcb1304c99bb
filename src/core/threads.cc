#include "core/threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>
#include <climits>
#include <csignal>
#include <system_error>

#include "core/float_mode.h"

namespace sheaf {
namespace {

// A new thread inherits its creator's mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault belongs to the thread that caused it, and blocking it would bypass the handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

}  // namespace

Status start_thread(const char* name, std::function<void()> body, std::thread* thread) {
  const SignalsBlocked blocked;
  try {
    *thread = std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      std::fesetenv(FE_DFL_ENV);    // it has inherited its creator's
      const DefaultFloatMode mode;  // on aarch64, fesetenv leaves the modes that C does not know
      body();
    });
  } catch (const std::system_error& error) {
    return fail(SHEAF_ERR_NO_MEMORY, "the thread %s could not start: %s", name, error.what());
  }
  return SHEAF_OK;
}

void Signal::wake() {
  // Adding one clears the armed bit. If that fails, another thread has done it, and wakes them.
  uint32_t state = state_.load();
  if ((state & kArmed) == 0 || !state_.compare_exchange_strong(state, state + 1)) return;
  syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void Signal::sleep(uint32_t armed, Duration most) {
  const timespec timeout{most.count() / std::nano::den, most.count() % std::nano::den};
  syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, armed, most == kForever ? nullptr : &timeout,
          nullptr, 0);
}

}  // namespace sheaf
