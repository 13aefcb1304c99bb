// The executor and ticket calls.
#include <cstring>

#include "api/boundary.h"
#include "core/cancellation.h"
#include "executor/backends.h"

using namespace sheaf;

namespace {

constexpr unsigned kMaxWorkers = 1024;
constexpr unsigned kDeepestQueue = 1U << 20;

// A C caller can store any int in an enum, which C++ may not read as one.
template <class Enum>
int value_of(const Enum& field) {
  int value = 0;
  std::memcpy(&value, &field, sizeof value);
  return value;
}

Status check_fields(const sheaf_executor_params_t& params) {
  const int backend = value_of(params.backend);
  const int mode = value_of(params.mode);
  SHEAF_TRY(check_backend(backend));
  if (mode < SHEAF_MODE_DIRECT || mode > SHEAF_MODE_PERSISTENT) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "mode is %d; it must be SHEAF_MODE_DIRECT, SHEAF_MODE_THREAD or "
                "SHEAF_MODE_PERSISTENT",
                mode);
  }
  if ((params.flags & ~SHEAF_NONBLOCKING) != 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "flags is %#llx; the only flag is SHEAF_NONBLOCKING",
                static_cast<unsigned long long>(params.flags));
  }
  if (params.stream != nullptr && (backend == SHEAF_CPU || mode != SHEAF_MODE_DIRECT)) {
    return fail(SHEAF_ERR_INVALID_ARG, "stream is %p; only SHEAF_MODE_DIRECT on a GPU takes one",
                params.stream);
  }
  if (mode == SHEAF_MODE_DIRECT) return SHEAF_OK;
  if (params.workers > kMaxWorkers) {
    return fail(SHEAF_ERR_INVALID_ARG, "workers is %u; it must be at most %u, or 0 for the default",
                params.workers, kMaxWorkers);
  }
  if (params.queue_depth > kDeepestQueue) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "queue_depth is %u; it must be at most %u, or 0 for the default",
                params.queue_depth, kDeepestQueue);
  }
  if (mode == SHEAF_MODE_PERSISTENT && backend == SHEAF_CPU) {
    return fail(SHEAF_ERR_UNSUPPORTED,
                "mode is SHEAF_MODE_PERSISTENT, which needs a GPU; the CPU has SHEAF_MODE_THREAD");
  }
  return SHEAF_OK;
}

}  // namespace

sheaf_status_t sheaf_executor_create(const sheaf_executor_params_t* params, sheaf_executor_t** ex) {
  SHEAF_TRY(api::check_size(params, "params"));
  SHEAF_TRY(api::require(ex, "ex"));
  const sheaf_executor_params_t copy = *params;
  SHEAF_TRY(check_fields(copy));
  const NoCancellation no_cancellation;
  return guarded([&] { return Executor::create(copy, ex); });
}

sheaf_status_t sheaf_executor_destroy(sheaf_executor_t* ex) {
  const NoCancellation no_cancellation;
  return ex != nullptr ? Executor::destroy(ex) : SHEAF_OK;
}

sheaf_status_t sheaf_executor_counters(const sheaf_executor_t* ex, sheaf_counters_t* counters) {
  SHEAF_TRY(api::require(ex, "ex"));
  SHEAF_TRY(api::check_size(counters, "counters"));
  SHEAF_TRY(ex->health());
  const Counters& counts = ex->counters();
  sheaf_counters_t result{};
  result.tasks = counts.tasks.get();
  result.bytes = counts.bytes.get();
  result.launches = counts.launches.get();
  result.relaunches = counts.relaunches.get();
  result.queue_waits = counts.queue_waits.get();
  result.split_tasks = counts.split_tasks.get();
  result.resident_tasks = counts.persistent_tasks.get();
  result.size = sizeof result;
  *counters = result;
  return SHEAF_OK;
}

sheaf_status_t sheaf_mark(sheaf_executor_t* ex, sheaf_ticket_t* ticket) {
  SHEAF_TRY(api::require(ticket, "ticket"));
  return api::on_queue(ex, [&](WorkQueue& queue) { return queue.mark(ticket); });
}

sheaf_status_t sheaf_test(sheaf_executor_t* ex, sheaf_ticket_t ticket) {
  if (ex == nullptr) return SHEAF_OK;
  return api::on_queue(ex, [&](WorkQueue& queue) { return queue.wait(ticket, Duration{0}); });
}

sheaf_status_t sheaf_wait(sheaf_executor_t* ex, sheaf_ticket_t ticket, int timeout_ms) {
  if (timeout_ms < -1) {
    return fail(SHEAF_ERR_INVALID_ARG, "timeout_ms is %d; it must be 0 or more, or -1 for no limit",
                timeout_ms);
  }
  if (ex == nullptr) return SHEAF_OK;
  const Duration most = timeout_ms < 0 ? kForever : std::chrono::milliseconds(timeout_ms);
  const Status status =
      api::on_queue(ex, [&](WorkQueue& queue) { return queue.wait(ticket, most); });
  if (status != SHEAF_IN_PROGRESS) return status;
  return fail(SHEAF_ERR_TIMEOUT, "ticket %llu is not done after timeout_ms, %d",
              static_cast<unsigned long long>(ticket), timeout_ms);
}

sheaf_status_t sheaf_sync(sheaf_executor_t* ex) {
  return api::on_queue(ex, [](WorkQueue& queue) { return queue.sync(); });
}
