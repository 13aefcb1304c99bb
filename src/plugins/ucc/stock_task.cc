#include "stock_task.h"

#include <utility>

#include "component.h"
#include "tasks.h"

namespace sheaf::ucc {

Status StockExecutor::start(const ExecutorParams& params, void* stream) {
  Executor* created = nullptr;
  Status status = stock_calls()->create(&params, &created);
  if (status != kOk) return status;
  status = stock_calls()->start(created, stream);
  if (status == kOk) {
    executor_ = created;
  } else {
    stock_calls()->destroy(created);
  }
  return status;
}

Status StockExecutor::status() const { return stock_calls()->status(executor_); }

Status StockExecutor::stop() {
  if (executor_ == nullptr) return kOk;
  const Status status = stock_calls()->stop(executor_);
  stock_calls()->destroy(std::exchange(executor_, nullptr));
  return status;
}

StockTask::~StockTask() {
  if (task_ != nullptr) stock_calls()->release(task_);
}

Status StockTask::post(const TaskArguments& arguments, sheaf_status_t refused) {
  const bool is_argument = refused == SHEAF_ERR_INVALID_ARG || refused == SHEAF_ERR_UNSUPPORTED;
  if (!is_argument || !is_beyond_sheaf(arguments)) {
    return explain(to_ucc(refused), "a task", refusal(arguments));
  }
  const Status status = stock_calls() != nullptr ? post(arguments) : kNotSupported;
  if (status == kOk) return kOk;
  return explain(status, "a task",
                 "neither Sheaf nor UCC's own component takes its type, operator and alignment");
}

Status StockTask::post(const TaskArguments& arguments) {
  const Status status = own_executor_.start({ExecutorParams::kHasType, kIdentity.type, 0}, nullptr);
  return status == kOk ? post(arguments, own_executor_) : status;
}

Status StockTask::post(const TaskArguments& arguments, const StockExecutor& executor) {
  Task* task = nullptr;
  const Status status = stock_calls()->post(executor.get(), &arguments, &task);
  if (status != kOk) return status;
  task_ = task;
  tally.add_passed();
  return kOk;
}

Status StockTask::test() const { return stock_calls()->test(task_); }

}  // namespace sheaf::ucc
