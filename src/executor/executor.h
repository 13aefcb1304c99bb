// An executor: a queue of work whose loss is permanent.
#pragma once

#include <optional>

#include "core/backend.h"
#include "executor/failure.h"
#include "executor/process.h"

struct sheaf_executor {
  using Status = sheaf::Status;

  // The form of `params` is checked already.
  static Status create(const sheaf_executor_params_t& params, sheaf_executor** executor);
  // Reports a failure of the work that it waited for too.
  static Status destroy(sheaf_executor* executor);

  Status health() const {
    SHEAF_TRY(check_process());
    return failure_.report();
  }

  // Calls `action` on the queue, unless the executor has failed.
  template <class Action>
  Status use(Action action) {
    SHEAF_TRY(health());
    return note(action(*queue_));
  }

  // Frees even after a failure, and then reports that.
  Status release(void* memory);

  Status create_event(std::unique_ptr<sheaf::Event>* event) const;
  Status create_gate(void* native_stream, std::unique_ptr<sheaf::Gate>* gate) const;

  // Makes sure, once for each device, that a user's operator can run here.
  Status load_operator(const sheaf::custom::Pin& op);

  sheaf_backend_t backend_id() const { return backend_id_; }
  bool is_direct() const { return is_direct_; }
  const sheaf::Counters& counters() const { return counters_; }

 private:
  Status open(const sheaf_executor_params_t& params);
  Status check_process() const { return process_ ? process_->check("ex") : SHEAF_OK; }
  Status note(Status status) { return status == SHEAF_ERR_DEVICE ? failure_.keep(status) : status; }

  const sheaf::Backend* backend_ = nullptr;
  sheaf_backend_t backend_id_ = SHEAF_CPU;
  int device_ = 0;
  bool is_direct_ = true;
  std::optional<sheaf::ProcessStamp> process_;  // absent where a child of fork can carry on
  sheaf::Failure failure_;
  sheaf::Counters counters_;
  alignas(64) std::unique_ptr<sheaf::WorkQueue> queue_;
};

namespace sheaf {
using Executor = sheaf_executor;
}  // namespace sheaf
