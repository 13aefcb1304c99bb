// A task that Sheaf refused, on the component that ours shadows.
#pragma once

#include <sheaf/sheaf.h>

#include "layout.h"

namespace sheaf::ucc {

// It has an executor of its own, since such tasks are rare and any thread may post one.
class StockTask {
 public:
  StockTask() = default;
  StockTask(const StockTask&) = delete;
  StockTask& operator=(const StockTask&) = delete;
  ~StockTask();

  // `refused` is what Sheaf has just answered. A task that is simply wrong is not passed on.
  Status post(const TaskArguments& arguments, sheaf_status_t refused);
  bool is_posted() const { return task_ != nullptr; }
  Status test() const;

 private:
  Status hand_over(const TaskArguments& arguments);

  Executor* executor_ = nullptr;
  bool is_started_ = false;
  Task* task_ = nullptr;
};

}  // namespace sheaf::ucc
