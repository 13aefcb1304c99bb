#include "executor/executor.h"

#include "executor/backends.h"
#include "executor/thread_queue.h"
#include "trace/trace.h"

using namespace sheaf;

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
  if (is_direct_) return backend_->open_direct_queue(device_, params.stream, counters_, &queue_);

  const EngineOptions options{device_, params.workers, params.mode == SHEAF_MODE_PERSISTENT};
  SHEAF_TRACED(bool is_traced = false; SHEAF_TRY(trace::start(&is_traced)));
  std::unique_ptr<Engine> engine;
  SHEAF_TRY(backend_->open_engine(options, counters_, &engine));
  return open_thread_queue(params, std::move(engine), counters_, failure_, &queue_);
}

Status Executor::destroy(Executor* executor) {
  // A child has neither the threads to join nor the runtime to call, so its copy just stays.
  SHEAF_TRY(executor->check_process());
  executor->queue_.reset();
  const Status status = executor->failure_.report();
  delete executor;
  return status;
}

Status Executor::release(void* memory) {
  SHEAF_TRY(check_process());
  const Status status = note(queue_->release(memory));
  SHEAF_TRY(health());
  return status;
}

Status Executor::load_operator(const custom::Pin& op) {
  SHEAF_TRY(health());
  const uint64_t bit = device_ < 64 ? uint64_t{1} << device_ : 0;
  if ((op.ready_devices(backend_id_) & bit) != 0) return SHEAF_OK;
  SHEAF_TRY(note(backend_->load_operator(device_, op.get())));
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
