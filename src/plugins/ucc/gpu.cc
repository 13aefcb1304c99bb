// A GPU component. UCC makes an executor for every collective, so those are light, and share one of
// Sheaf's for each device. In triggered mode a gate holds the caller's stream meanwhile.
// Where a gate is refused, UCC's own component takes the collective: it needs no second hardware
// queue, since it runs the tasks inside the kernel that holds the stream.
#include "gpu.h"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "stock_task.h"
#include "tasks.h"

namespace sheaf::ucc {
namespace {

// No exception may reach UCC, and only an allocation can throw.
template <auto kCall, class... Arguments>
Status guarded(Arguments... arguments) {
  try {
    return kCall(arguments...);
  } catch (const std::bad_alloc&) {
    return explain(kNoMemory, "an allocation", "the host is out of memory");
  }
}

Status open_executor(sheaf_mode_t mode, int device, sheaf_executor_t** ex) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = kIdentity.backend;
  params.mode = mode;
  params.device = device;
  return checked(sheaf_executor_create(&params, ex), "opening a device");
}

class Devices {
 public:
  // Never destroyed, since an exit handler may still finalise UCC.
  static Devices& all() {
    static Devices* const devices = new Devices;
    return *devices;
  }

  // Not SHEAF_MODE_PERSISTENT, where a task does not wait for a network card's writes to its input.
  Status find_current(sheaf_executor_t** ex) {
    int device = 0;
    Status status = checked(sheaf_current_device(kIdentity.backend, &device), "finding a device");
    if (status != kOk) return status;
    const std::lock_guard<std::mutex> lock(mutex_);
    sheaf_executor_t*& shared = executors_[device];
    if (shared == nullptr) status = open_executor(SHEAF_MODE_THREAD, device, &shared);
    *ex = shared;
    return status;
  }

  void close() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& entry : executors_) sheaf_executor_destroy(entry.second);
    executors_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<int, sheaf_executor_t*> executors_;
};

// ---- Executors ----

struct GpuExecutor : Executor {
  ~GpuExecutor() { sheaf_gate_destroy(gate); }

  ExecutorParams params{};
  sheaf_executor_t* shared = nullptr;
  sheaf_gate_t* gate = nullptr;  // in triggered mode
  StockExecutor stock;           // in the place of a gate that was refused
  bool is_started = false;
  std::atomic<size_t> unfinished{0};  // tasks that no test has seen the end of
  mutable FirstFailure failure;
};

GpuExecutor& own(Executor* executor) { return *static_cast<GpuExecutor*>(executor); }

// A stream's progress cannot be told on HIP while it is under capture, so that counts as none.
Status checked_progress(sheaf_status_t status, const char* what) {
  return status == SHEAF_ERR_UNSUPPORTED ? kInProgress : checked(status, what);
}

Status create(const ExecutorParams* params, Executor** executor) {
  auto created = std::make_unique<GpuExecutor>();
  created->params = *params;
  created->type = kIdentity.type;
  const Status status = Devices::all().find_current(&created->shared);
  if (status == kOk) *executor = created.release();
  return status;
}

Status start(Executor* executor, void* stream) {
  GpuExecutor& self = own(executor);
  self.context = stream;
  self.failure.clear();
  sheaf_gate_destroy(std::exchange(self.gate, nullptr));
  self.stock.stop();
  const sheaf_status_t gated =
      stream != nullptr ? sheaf_gate_create(self.shared, stream, &self.gate) : SHEAF_OK;
  const bool passes_on = gated == SHEAF_ERR_UNSUPPORTED && stock_calls() != nullptr;
  if (passes_on) explain_passing_on(sheaf_last_error());
  const Status status =
      passes_on ? self.stock.start(self.params, stream) : checked(gated, "holding a stream");
  self.is_started = status == kOk;
  return self.failure.note(status);
}

Status status(const Executor* executor) {
  const auto& self = *static_cast<const GpuExecutor*>(executor);
  if (!self.is_started) return kInitialised;
  if (self.stock.get() != nullptr) return self.stock.status();
  if (self.gate == nullptr) return kOk;
  // UCC would poll a failure for ever. So the collective is let go, and its tasks and `stop` fail.
  const Status reached = checked_progress(sheaf_gate_test(self.gate), "waiting for a stream");
  return self.failure.note(reached) == kInProgress ? kInProgress : kOk;
}

Status stop(Executor* executor) {
  GpuExecutor& self = own(executor);
  // Only a collective that was cut short has any, and its buffers are about to be reused.
  if (self.unfinished != 0 && self.stock.get() == nullptr)
    self.failure.note(checked(sheaf_sync(self.shared), "a task"));
  sheaf_gate_destroy(std::exchange(self.gate, nullptr));
  self.failure.note(self.stock.stop());
  self.is_started = false;
  return self.failure.get();
}

Status destroy(Executor* executor) {
  delete &own(executor);
  return kOk;
}

// ---- Tasks ----

struct GpuTask : Task {
  sheaf_ticket_t ticket = 0;
  StockTask stock;
  mutable std::atomic<bool> is_finished{false};
};

Status hand_over(const GpuExecutor& self, const TaskArguments& arguments, GpuTask* task) {
  if (self.stock.get() != nullptr) return task->stock.post(arguments, self.stock);
  const sheaf_status_t answer = post(self.shared, arguments);
  if (answer != SHEAF_OK) return task->stock.post(arguments, answer);
  if (tally.is_kept()) tally.add_own(bytes_written(arguments));
  return checked(sheaf_mark(self.shared, &task->ticket), "a task");
}

Status submit(GpuExecutor* self, const TaskArguments* arguments, Task** task) {
  auto posted = std::make_unique<GpuTask>();
  posted->executor = self;
  const Status status = hand_over(*self, *arguments, posted.get());
  if (status != kOk) return status;
  ++self->unfinished;
  *task = posted.release();
  return kOk;
}

Status post_task(Executor* executor, const TaskArguments* arguments, Task** task) {
  GpuExecutor& self = own(executor);
  if (self.failure.get() != kOk) return self.failure.get();
  return self.failure.note(guarded<submit>(&self, arguments, task));
}

Status test(const Task* posted) {
  const auto& task = *static_cast<const GpuTask*>(posted);
  GpuExecutor& self = own(task.executor);
  const Status status = task.stock.is_posted()
                            ? task.stock.test()
                            : checked(sheaf_test(self.shared, task.ticket), "a task");
  if (status <= 0 && !task.is_finished.exchange(true)) --self.unfinished;
  return self.failure.note(status);
}

Status release(Task* task) {
  delete static_cast<GpuTask*>(task);
  return kOk;
}

// ---- Events ----

struct Event {
  void* native;  // comes first, where UCC's CUDA transport reads it
  sheaf_event_t* event;
};

Status create_event(void** event) {
  auto created = std::make_unique<Event>();
  // A direct executor, so that a transport which wants only events starts no thread.
  sheaf_executor_t* ex = nullptr;
  Status status = open_executor(SHEAF_MODE_DIRECT, SHEAF_CURRENT_DEVICE, &ex);
  if (status == kOk) status = checked(sheaf_event_create(ex, &created->event), "an event");
  sheaf_executor_destroy(ex);
  if (status != kOk) return status;
  sheaf_event_native(created->event, &created->native);
  *event = created.release();
  return kOk;
}

Status destroy_event(void* event) {
  const std::unique_ptr<Event> owned(static_cast<Event*>(event));
  return checked(sheaf_event_destroy(owned->event), "an event");
}

Status record_event(void* stream, void* event) {
  return checked(sheaf_event_record(static_cast<Event*>(event)->event, stream), "an event");
}

Status test_event(void* event) {
  return checked_progress(sheaf_event_test(static_cast<Event*>(event)->event), "an event");
}

}  // namespace

void publish_gpu(Component* component) {
  publish({guarded<create_event>, destroy_event, record_event, test_event},
          {guarded<create>, status, start, stop, destroy, post_task, test, release}, component);
}

void close_resources() { Devices::all().close(); }

}  // namespace sheaf::ucc
