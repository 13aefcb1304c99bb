#include "stock_task.h"

#include "component.h"
#include "tasks.h"

namespace sheaf::ucc {

StockTask::~StockTask() {
  if (task_ != nullptr) stock_calls()->release(task_);
  if (is_started_) stock_calls()->stop(executor_);
  if (executor_ != nullptr) stock_calls()->destroy(executor_);
}

Status StockTask::post(const TaskArguments& arguments, sheaf_status_t refused) {
  const bool is_argument = refused == SHEAF_ERR_INVALID_ARG || refused == SHEAF_ERR_UNSUPPORTED;
  if (!is_argument || !is_beyond_sheaf(arguments)) {
    return explain(to_ucc(refused), "a task", refusal(arguments));
  }
  const Status status = stock_calls() != nullptr ? hand_over(arguments) : kNotSupported;
  if (status == kOk) return kOk;
  return explain(status, "a task",
                 "neither Sheaf nor UCC's own component takes its type, operator and alignment");
}

Status StockTask::hand_over(const TaskArguments& arguments) {
  const ExecutorParams params{ExecutorParams::kHasType, kIdentity.type, 0};
  Executor* executor = nullptr;
  Status status = stock_calls()->create(&params, &executor);
  if (status != kOk) return status;
  executor_ = executor;
  status = stock_calls()->start(executor_, nullptr);
  if (status != kOk) return status;
  is_started_ = true;
  Task* task = nullptr;
  status = stock_calls()->post(executor_, &arguments, &task);
  if (status != kOk) return status;
  task_ = task;
  tally.add(tally.by_stock);
  return kOk;
}

Status StockTask::test() const { return stock_calls()->test(task_); }

}  // namespace sheaf::ucc
