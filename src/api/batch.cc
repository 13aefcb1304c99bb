// The calls that post many tasks. Every item is checked before any is posted.
#include "api/describe.h"
#include "api/traced.h"

using namespace sheaf;

namespace {

// Room for `count` objects: on the stack while they are few.
template <class T, size_t kFew>
class Scratch {
 public:
  explicit Scratch(size_t count) : many_(count > kFew ? new T[count] : nullptr) {}
  T* data() { return many_ != nullptr ? many_.get() : few_; }

 private:
  T few_[kFew];
  std::unique_ptr<T[]> many_;
};

// `describe(item, &task)` checks one item. The last three are for a trace.
template <class Item, class Describe>
Status post_batch(Executor* executor, const Item* items, size_t n_items, Describe describe,
                  [[maybe_unused]] const char* kind, [[maybe_unused]] unsigned dtype,
                  [[maybe_unused]] unsigned op) {
  if (n_items > SHEAF_MAX_ITEMS) {
    return fail(SHEAF_ERR_INVALID_ARG, "n_items is %zu; it must be from 0 to %d", n_items,
                SHEAF_MAX_ITEMS);
  }
  if (n_items != 0) SHEAF_TRY(api::require_array(items, "items"));

  Scratch<Task, kInlineTasks> described(n_items);
  Tasks tasks{described.data(), 0};
  for (size_t i = 0; i < n_items; ++i) {
    Task* task = described.data() + tasks.count;
    const Status status = describe(items[i], task);
    if (status != SHEAF_OK) return fail(status, "in items[%zu], %s", i, message_buffer());
    if (task->fold.bytes != 0) ++tasks.count;
  }
  if (tasks.count == 0) return api::health(executor);

  SHEAF_TRACE_POST(executor, kind, tasks, dtype, op);
  // One task might overwrite another's list.
  Scratch<Task, kInlineTasks> room((copied_size(tasks) + sizeof(Task) - 1) / sizeof(Task));
  tasks = copy_tasks(tasks, room.data());
  return api::on_stream(executor, [&](Stream& stream) { return stream.reduce(tasks); });
}

}  // namespace

sheaf_status_t sheaf_reduce_batch(sheaf_executor_t* ex, const sheaf_reduce_item_t* items,
                                  size_t n_items, sheaf_dtype_t dtype, sheaf_op_t op,
                                  double alpha) {
  api::Operation operation;
  Fold empty;  // so that even an empty batch checks alpha
  SHEAF_TRY(operation.take(ex, dtype, op, alpha));
  SHEAF_TRY(operation.describe(nullptr, Listed{}, 1, 0, &empty));
  const auto describe = [&](const sheaf_reduce_item_t& item, Task* task) {
    const Listed sources{item.srcs};
    SHEAF_TRY(api::check_n_srcs(item.n_srcs));
    SHEAF_TRY(operation.describe(item.dst, sources, item.n_srcs, item.count, &task->fold));
    if (item.count != 0) *task = make_task(task->fold, sources);
    return SHEAF_OK;
  };
  return guarded([&] { return post_batch(ex, items, n_items, describe, "reduce", dtype, op); });
}

sheaf_status_t sheaf_copy_batch(sheaf_executor_t* ex, const sheaf_copy_item_t* items,
                                size_t n_items) {
  const auto describe = [](const sheaf_copy_item_t& item, Task* task) {
    return api::describe_copy(item.dst, item.src, item.bytes, task);
  };
  return guarded([&] {
    return post_batch(ex, items, n_items, describe, "copy", SHEAF_UINT8, SHEAF_OP_SENTINEL);
  });
}
