// The CPU component. A task runs on the thread that posts it, and is done on return.
#include <new>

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
  Task done;  // stands for every task
};

CpuExecutor& own(Executor* executor) { return *static_cast<CpuExecutor*>(executor); }

Status create(const ExecutorParams*, Executor** executor) {
  auto* created = new (std::nothrow) CpuExecutor;
  if (created == nullptr) return kNoMemory;
  created->type = kCpuThread;
  created->context = nullptr;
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
  delete &own(executor);
  return kOk;
}

[[gnu::cold, gnu::noinline]] Status run_on_stock(const TaskArguments& arguments,
                                                 sheaf_status_t refused) {
  StockTask task;
  Status status = task.post(arguments, refused);
  if (status != kOk) return status;
  do {
    status = task.test();
  } while (status > 0);
  return status;
}

Status post_task(Executor* executor, const TaskArguments* arguments, Task** task) {
  *task = &own(executor).done;
  const sheaf_status_t status = post(nullptr, *arguments);
  if (status != SHEAF_OK) return own(executor).failure.note(run_on_stock(*arguments, status));
  tally.add(tally.by_sheaf);
  return kOk;
}

Status test(const Task*) { return kOk; }
Status release(Task*) { return kOk; }

[[gnu::constructor]] void on_load() {
  publish({}, {create, status, start, stop, destroy, post_task, test, release}, &ucc_ec_sheaf_cpu);
}

}  // namespace

const Identity kIdentity = {"sheaf cpu ec", "cpu", "SHEAF_UCC_CPU", kCpuThread, SHEAF_CPU, true};

void close_resources() {}

}  // namespace sheaf::ucc
