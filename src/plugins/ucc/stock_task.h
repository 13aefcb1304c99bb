// Work that Sheaf refused, on the component that ours shadows.
#pragma once

#include <sheaf/sheaf.h>

#include "layout.h"

namespace sheaf::ucc {

// One of that component's executors, from its start to its stop. There must be such a component.
class StockExecutor {
 public:
  StockExecutor() = default;
  StockExecutor(const StockExecutor&) = delete;
  StockExecutor& operator=(const StockExecutor&) = delete;
  ~StockExecutor() { stop(); }

  Status start(const ExecutorParams& params, void* stream);
  // nullptr unless it is started.
  Executor* get() const { return executor_; }
  Status status() const;
  Status stop();

 private:
  Executor* executor_ = nullptr;
};

class StockTask {
 public:
  StockTask() = default;
  StockTask(const StockTask&) = delete;
  StockTask& operator=(const StockTask&) = delete;
  ~StockTask();

  // `refused` is what Sheaf has just answered. A task that is simply wrong is not passed on.
  Status post(const TaskArguments& arguments, sheaf_status_t refused);
  // For a task that Sheaf was not offered.
  Status post(const TaskArguments& arguments);
  // For a collective that was passed on whole.
  Status post(const TaskArguments& arguments, const StockExecutor& executor);
  bool is_posted() const { return task_ != nullptr; }
  Status test() const;

 private:
  StockExecutor own_executor_;  // since refused tasks are rare, and any thread may post one
  Task* task_ = nullptr;
};

}  // namespace sheaf::ucc
