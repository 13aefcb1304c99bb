#include "executor/executor.h"

#include "core/settings.h"
#include "executor/backends.h"
#include "executor/queued_stream.h"

using namespace sheaf;

namespace {

Status read_microseconds(const char* variable, uint64_t value, Duration* duration) {
  SHEAF_TRY(read_number(variable, 1, 10'000'000, &value));
  *duration = std::chrono::microseconds(value);
  return SHEAF_OK;
}

}  // namespace

Status Executor::create(const sheaf_executor_params_t& params, Executor** executor) {
  auto created = std::make_unique<Executor>();
  SHEAF_TRY(created->open(params));
  *executor = created.release();
  return SHEAF_OK;
}

Status Executor::open(const sheaf_executor_params_t& params) {
  device_ = params.device;
  SHEAF_TRY(find_device(params.backend, &device_, &backend_));
  backend_id_ = params.backend;
  is_direct_ = params.mode == SHEAF_MODE_DIRECT;
  if (!is_direct_ || params.backend != SHEAF_CPU) process_.emplace();
  if (is_direct_) return backend_->open_stream(device_, params.stream, counters_, &stream_);

  EngineOptions options{device_, params.workers, params.mode == SHEAF_MODE_PERSISTENT, {}, {}};
  SHEAF_TRACED(SHEAF_TRY(trace::start(&options.is_traced)));
  if (options.resident) {
    SHEAF_TRY(read_microseconds("SHEAF_RESIDENT_IDLE_US", 1000, &options.resident_idle));
    SHEAF_TRY(read_microseconds("SHEAF_RESIDENT_LIFETIME_US", 20'000, &options.resident_lifetime));
  }
  std::unique_ptr<Engine> engine;
  SHEAF_TRY(backend_->open_engine(options, counters_, &engine));
  return open_queued_stream(params, std::move(engine), counters_, failure_, &stream_);
}

Status Executor::destroy(Executor* executor) {
  // A child has neither the threads to join nor the runtime to call, so its copy just stays.
  SHEAF_TRY(executor->check_process());
  executor->stream_.reset();
  const Status status = executor->failure_.report();
  delete executor;
  return status;
}

Status Executor::release(void* memory) {
  SHEAF_TRY(check_process());
  const Status status = note(stream_->release(memory));
  SHEAF_TRY(health());
  return status;
}

Status Executor::prepare(const custom::Pin& op) {
  SHEAF_TRY(health());
  const uint64_t bit = device_ < 64 ? uint64_t{1} << device_ : 0;
  if ((op.ready_devices(backend_id_) & bit) != 0) return SHEAF_OK;
  SHEAF_TRY(note(backend_->prepare(device_, op.get())));
  op.ready_devices(backend_id_) |= bit;
  return SHEAF_OK;
}

Status Executor::create_event(std::unique_ptr<Event>* event) const {
  SHEAF_TRY(health());
  return backend_->create_event(device_, event);
}

Status Executor::create_gate(void* native_stream, std::unique_ptr<Gate>* gate) const {
  SHEAF_TRY(health());
  return backend_->create_gate(device_, native_stream, gate);
}
