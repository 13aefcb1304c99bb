// The CPU component. A task runs on the thread that posts it, and is done on return.
#include <mutex>
#include <new>
#include <utility>

#include "component.h"
#include "stock_task.h"
#include "tasks.h"

extern "C" {
SHEAF_API sheaf::ucc::Component ucc_ec_sheaf_cpu;
}

namespace sheaf::ucc {
namespace {

struct CpuExecutor : Executor {
  FirstFailure failure;
  bool is_free = false;
  CpuExecutor* next_free = nullptr;
  Task done;  // stands for every task
};

CpuExecutor& own(Executor* executor) { return *static_cast<CpuExecutor*>(executor); }

// Executors are never freed: UCC's ROCm component, which sends us its small tasks, may use one and
// finalise it again after it has finalised it.
class Pool {
 public:
  CpuExecutor* acquire() {
    if (CpuExecutor* last = last_.exchange(nullptr, std::memory_order_acquire)) return last;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (others_ == nullptr) return new (std::nothrow) CpuExecutor;
    return std::exchange(others_, others_->next_free);
  }

  void release(CpuExecutor* executor) {
    CpuExecutor* earlier = last_.exchange(executor, std::memory_order_acq_rel);
    if (earlier == nullptr) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    earlier->next_free = std::exchange(others_, earlier);
  }

 private:
  std::atomic<CpuExecutor*> last_{nullptr};  // serves one collective after another with no lock
  std::mutex mutex_;
  CpuExecutor* others_ = nullptr;
};

Pool pool;

Status create(const ExecutorParams*, Executor** executor) {
  CpuExecutor* created = pool.acquire();
  if (created == nullptr) return kNoMemory;
  created->type = kCpuThread;
  created->context = nullptr;
  created->failure.clear();
  created->is_free = false;
  created->done.executor = created;
  created->done.status = kOk;
  *executor = created;
  return kOk;
}

Status status(const Executor*) { return kOk; }

Status start(Executor* executor, void* context) {
  executor->context = context;
  own(executor).failure.clear();
  return kOk;
}

Status stop(Executor* executor) { return own(executor).failure.get(); }

Status destroy(Executor* executor) {
  if (!std::exchange(own(executor).is_free, true)) pool.release(&own(executor));
  return kOk;
}

// `refused` is what Sheaf has answered, or SHEAF_OK if it was not asked.
[[gnu::cold, gnu::noinline]] Status run_on_stock(const TaskArguments& arguments,
                                                 sheaf_status_t refused) {
  StockTask task;
  Status status = refused == SHEAF_OK ? task.post(arguments) : task.post(arguments, refused);
  if (status != kOk) return status;
  do {
    status = task.test();
  } while (status > 0);
  return status;
}

Status post_task(Executor* executor, const TaskArguments* arguments, Task** task) {
  *task = &own(executor).done;
  // UCC's own is C's product, which gives an infinity where Sheaf's formula would give NaNs.
  if (is_complex_product(*arguments) && stock_calls() != nullptr) {
    return own(executor).failure.note(run_on_stock(*arguments, SHEAF_OK));
  }
  const sheaf_status_t status = post(nullptr, *arguments);
  if (status != SHEAF_OK) return own(executor).failure.note(run_on_stock(*arguments, status));
  if (tally.is_kept()) tally.add_own(bytes_written(*arguments));
  return kOk;
}

Status test(const Task*) { return kOk; }
Status release(Task*) { return kOk; }

[[gnu::constructor]] void on_load() {
  publish({}, {create, status, start, stop, destroy, post_task, test, release}, &ucc_ec_sheaf_cpu);
}

}  // namespace

const Identity kIdentity = {"sheaf cpu ec", "cpu",     "UCC cpu", "SHEAF_UCC_CPU",
                            kCpuThread,     SHEAF_CPU, true};

void close_resources() {}

}  // namespace sheaf::ucc
