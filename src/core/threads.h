// The library's own threads, and how they sleep and wake.
#pragma once

#include <atomic>
#include <functional>

#include "core/backoff.h"
#include "core/error.h"

namespace sheaf {

// The thread takes none of the application's signals, and has the default floating-point modes.
Status start_thread(const char* name, std::function<void()> body, std::thread* thread);

// Lets threads sleep until a condition holds, at the cost of one load to a thread that makes it
// hold.
//
// Both the write that makes the condition hold and the read that tests it must be seq_cst. Then
// either the sleeper sees the write, or `notify` sees the sleeper.
class Signal {
 public:
  void notify() {
    if ((state_.load() & kArmed) != 0) wake();
  }

  // May return early.
  template <class Condition>
  void sleep_unless(Condition holds, Duration most = kForever) {
    const uint32_t armed = state_.fetch_or(kArmed) | kArmed;
    if (!holds()) sleep(armed, most);
  }

  template <class Condition>
  void wait_until(Condition holds) {
    for (Backoff backoff(kHostSpin); !holds();) {
      if (!backoff.spin()) sleep_unless(holds);
    }
  }

 private:
  static constexpr uint32_t kArmed = 1;

  void wake();
  void sleep(uint32_t armed, Duration most);

  std::atomic<uint32_t> state_{0};  // a count of wake-ups, above the armed bit
};

}  // namespace sheaf
