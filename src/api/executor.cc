// The executor and ticket calls.
#include <cstring>

#include "api/boundary.h"
#include "executor/backends.h"

using namespace sheaf;

namespace {

// A program built against a later header may pass a longer struct, if it leaves the new fields 0.
Status check_size(const sheaf_executor_params_t* params) {
  constexpr size_t kLargest = 4096;  // anything beyond was never set
  if (params->size < sizeof *params || params->size > kLargest) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "params->size is %zu; it must be sizeof(sheaf_executor_params_t), here %zu",
                params->size, sizeof *params);
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(params);
  for (size_t i = sizeof *params; i < params->size; ++i) {
    if (bytes[i] == 0) continue;
    return fail(SHEAF_ERR_INVALID_ARG,
                "params->size is %zu, and byte %zu is not 0; this release knows only %zu bytes",
                params->size, i, sizeof *params);
  }
  return SHEAF_OK;
}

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
  return SHEAF_OK;
}

}  // namespace

sheaf_status_t sheaf_executor_create(const sheaf_executor_params_t* params, sheaf_executor_t** ex) {
  SHEAF_TRY(api::require(params, "params"));
  SHEAF_TRY(api::require(ex, "ex"));
  SHEAF_TRY(check_size(params));
  SHEAF_TRY(check_fields(*params));
  return api::guarded([&] { return create_executor(*params, ex); });
}

sheaf_status_t sheaf_executor_destroy(sheaf_executor_t* ex) {
  const Status status = api::health(ex);
  delete ex;
  return status;
}

sheaf_status_t sheaf_mark(sheaf_executor_t* ex, sheaf_ticket_t* ticket) {
  SHEAF_TRY(api::require(ticket, "ticket"));
  return api::on_stream(ex, [&](Stream& stream) { return stream.mark(ticket); });
}

sheaf_status_t sheaf_test(sheaf_executor_t* ex, sheaf_ticket_t ticket) {
  if (ex == nullptr) return SHEAF_OK;
  return api::on_stream(ex, [&](Stream& stream) { return stream.test(ticket); });
}

sheaf_status_t sheaf_wait(sheaf_executor_t* ex, sheaf_ticket_t ticket, int timeout_ms) {
  if (timeout_ms < -1) {
    return fail(SHEAF_ERR_INVALID_ARG, "timeout_ms is %d; it must be 0 or more, or -1 for no limit",
                timeout_ms);
  }
  if (ex == nullptr) return SHEAF_OK;
  return api::guarded([&] { return ex->wait(ticket, timeout_ms); });
}

sheaf_status_t sheaf_sync(sheaf_executor_t* ex) {
  return api::on_stream(ex, [](Stream& stream) { return stream.sync(); });
}
