// How a thread passes the time while it waits: it spins, then yields, then sleeps.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace sheaf {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

constexpr Duration kForever = Duration::max();

class Backoff {
 public:
  // `busy_spins` is at least 1.
  explicit Backoff(Duration spin_limit, int busy_spins = 64)
      : spin_limit_(spin_limit), busy_spins_(busy_spins) {}

  // Lets a moment pass and gives true, or gives false once it is time to sleep.
  bool spin() {
    if (spins_ < busy_spins_) {
      if (++spins_ == busy_spins_) start_ = Clock::now();
      relax();
      return true;
    }
    waited_ = Clock::now() - start_;
    if (waited_ >= spin_limit_) return false;
    // The thread that we wait for may need this very core.
    std::this_thread::yield();
    return true;
  }

  Duration waited() const { return waited_; }

  // How long to sleep between polls: a small share of the time already spent, so it adds little to
  // a wait.
  Duration nap() const { return std::min<Duration>(waited_ / 32, std::chrono::milliseconds(1)); }

  void spin_or_nap() {
    if (!spin()) std::this_thread::sleep_for(nap());
  }

  void reset() { *this = Backoff(spin_limit_, busy_spins_); }

 private:
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  Duration spin_limit_;
  int busy_spins_;
  int spins_ = 0;
  Clock::time_point start_;
  Duration waited_{0};
};

// A little more than a sleep and a wake-up cost.
constexpr Duration kHostSpin = std::chrono::microseconds(100);

}  // namespace sheaf
