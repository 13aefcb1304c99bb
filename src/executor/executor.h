// An executor: a stream of work whose loss is permanent, and tickets that can be waited for.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/backend.h"

struct sheaf_executor {
  using Status = sheaf::Status;

  explicit sheaf_executor(std::unique_ptr<sheaf::Stream> stream) : stream_(std::move(stream)) {}

  // The executor's failure, once it has one.
  Status health() const {
    // Acquires the message that `note` released.
    return failed_.load(std::memory_order_acquire) ? failure_.report() : SHEAF_OK;
  }

  // Calls `action` on the stream, unless the executor has failed.
  template <class Action>
  Status use(Action action) {
    SHEAF_TRY(health());
    return note(action(*stream_));
  }

  Status wait(sheaf::Ticket ticket, int timeout_ms);
  // Frees even after a failure, and then reports that.
  Status release(void* memory);

 private:
  Status note(Status status) { return status == SHEAF_ERR_DEVICE ? keep_failure() : status; }
  Status keep_failure();

  const std::unique_ptr<sheaf::Stream> stream_;
  std::atomic<bool> failed_{false};
  std::mutex failure_mutex_;
  sheaf::KeptFailure failure_;
};

namespace sheaf {

using Executor = sheaf_executor;

// The form of `params` is checked already.
Status create_executor(const sheaf_executor_params_t& params, Executor** executor);

}  // namespace sheaf
