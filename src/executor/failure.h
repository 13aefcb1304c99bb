// An executor's failure. The first is kept, and it is permanent.
#pragma once

#include <atomic>
#include <mutex>

#include "core/error.h"

namespace sheaf {

class Failure {
 public:
  // Acquires the message that `keep` released. It is seq_cst for the sake of Signal.
  bool happened() const { return happened_.load(); }

  Status report() const { return happened() ? kept_.report() : SHEAF_OK; }

  // Takes this thread's message, and reports the first failure.
  [[gnu::cold]] Status keep(Status status) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!happened()) {
      kept_.keep(status);
      happened_.store(true);
    }
    return kept_.report();
  }

 private:
  std::atomic<bool> happened_{false};
  std::mutex mutex_;
  KeptFailure kept_;
};

}  // namespace sheaf
