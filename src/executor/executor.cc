#include "executor/executor.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "executor/backends.h"

using sheaf::fail;
using sheaf::Status;

Status sheaf_executor::wait(sheaf::Ticket ticket, int timeout_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kSpin = std::chrono::milliseconds(1);
  constexpr Clock::duration kLongestNap = std::chrono::milliseconds(1);
  const auto start = Clock::now();
  for (;;) {
    const Status status = use([&](sheaf::Stream& stream) { return stream.test(ticket); });
    if (status != SHEAF_IN_PROGRESS) return status;
    const auto waited = Clock::now() - start;
    if (timeout_ms >= 0 && waited >= std::chrono::milliseconds(timeout_ms)) {
      return fail(SHEAF_ERR_TIMEOUT, "ticket %llu is not done after timeout_ms, %d",
                  static_cast<unsigned long long>(ticket), timeout_ms);
    }
    // A nap is a small share of the time already spent, so it never adds much to a wait.
    if (waited < kSpin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 32, kLongestNap));
    }
  }
}

Status sheaf_executor::release(void* memory) {
  const Status status = note(stream_->release(memory));
  SHEAF_TRY(health());
  return status;
}

Status sheaf_executor::keep_failure() {
  const std::lock_guard<std::mutex> lock(failure_mutex_);
  if (!failed_.load(std::memory_order_relaxed)) {
    failure_.keep(SHEAF_ERR_DEVICE);
    failed_.store(true, std::memory_order_release);
  }
  return failure_.report();
}

namespace sheaf {

Status create_executor(const sheaf_executor_params_t& params, Executor** executor) {
  int device = params.device;
  const Backend* backend = nullptr;
  SHEAF_TRY(find_device(params.backend, &device, &backend));
  if (params.mode != SHEAF_MODE_DIRECT) {
    return fail(SHEAF_ERR_UNSUPPORTED, "mode is %d; this release runs SHEAF_MODE_DIRECT only",
                params.mode);
  }
  std::unique_ptr<Stream> stream;
  SHEAF_TRY(backend->open(device, params.stream, &stream));
  *executor = new Executor(std::move(stream));
  return SHEAF_OK;
}

}  // namespace sheaf
