// The calls that post many tasks. Every item is checked before any is posted.
#include <alloca.h>

#include <vector>

#include "api/describe.h"
#include "api/traced.h"

using namespace sheaf;

namespace {

// Copies the tasks' lists to `storage`, which is large enough for all, and points the tasks there.
void copy_each_list(ReduceTask* tasks, size_t n_tasks, const void** storage) {
  for (ReduceTask* task = tasks; task != tasks + n_tasks; ++task) {
    if (task->list_size == 0) continue;
    std::copy_n(task->list, task->list_size, storage);
    task->list = storage;
    storage += task->list_size;
  }
}

// The same, but pointers that several lists share are copied once. The result holds the copies.
std::vector<const void*> copy_shared_lists(ReduceTask* tasks, size_t n_tasks) {
  struct List {
    ReduceTask* task;
    size_t offset;  // in the result
  };
  std::vector<List> lists;
  for (ReduceTask* task = tasks; task != tasks + n_tasks; ++task) {
    if (task->list_size != 0) lists.push_back({task, 0});
  }
  std::sort(lists.begin(), lists.end(),
            [](List a, List b) { return address(a.task->list) < address(b.task->list); });

  std::vector<const void*> copies;
  uintptr_t copied_until = 0;
  for (List& list : lists) {
    const ReduceTask& task = *list.task;
    const size_t shared =
        (copied_until - std::min(copied_until, address(task.list))) / sizeof(void*);
    list.offset = copies.size() - shared;
    if (shared >= task.list_size) continue;
    copies.insert(copies.end(), task.list + shared, task.list + task.list_size);
    copied_until = address(task.list + task.list_size);
  }
  for (const List& list : lists) list.task->list = copies.data() + list.offset;
  return copies;
}

// `describe(item, &task)` checks one item. The last three arguments are for a trace.
template <class Item, class Describe>
Status post_batch(Executor* executor, const Item* items, size_t n_items, Describe describe,
                  [[maybe_unused]] const char* kind, [[maybe_unused]] unsigned dtype,
                  [[maybe_unused]] unsigned op) {
  if (n_items > SHEAF_MAX_ITEMS) {
    return fail(SHEAF_ERR_INVALID_ARG, "n_items is %zu; it must be from 0 to %d", n_items,
                SHEAF_MAX_ITEMS);
  }
  if (n_items != 0) SHEAF_TRY(api::require_array(items, "items"));

  // A small batch takes no heap, and only as much stack as it needs.
  const size_t bytes = n_items * sizeof(ReduceTask);
  const std::unique_ptr<std::byte[]> large(bytes > kInlineBytes ? new std::byte[bytes] : nullptr);
  auto* tasks = static_cast<ReduceTask*>(large != nullptr ? large.get() : alloca(bytes));
  size_t n_tasks = 0;
  size_t n_pointers = 0;
  for (size_t i = 0; i < n_items; ++i) {
    ReduceTask* task = new (tasks + n_tasks) ReduceTask;
    const Status status = describe(items[i], task);
    if (status != SHEAF_OK) return fail(status, "in items[%zu], %s", i, message_buffer());
    if (task->fold.bytes == 0) continue;
    ++n_tasks;
    n_pointers += task->list_size;
  }
  if (n_tasks == 0) return api::health(executor);

  // The lists are copied because one task might overwrite another's.
  std::vector<const void*> long_lists;
  if (n_pointers > kInlinePointers) {
    long_lists = copy_shared_lists(tasks, n_tasks);
  } else if (n_pointers != 0) {
    copy_each_list(tasks, n_tasks, static_cast<const void**>(alloca(n_pointers * sizeof(void*))));
  }
  const Batch batch(tasks, n_tasks);
  SHEAF_TRACE_POST(executor, kind, batch, dtype, op);
  return api::post(executor, batch);
}

}  // namespace

sheaf_status_t sheaf_reduce_batch(sheaf_executor_t* ex, const sheaf_reduce_item_t* items,
                                  size_t n_items, sheaf_dtype_t dtype, sheaf_op_t op,
                                  double alpha) {
  api::Operation operation;
  Fold empty;  // so that even an empty batch checks alpha
  SHEAF_TRY(operation.choose(ex, dtype, op, alpha));
  SHEAF_TRY(operation.describe(nullptr, Listed{}, 1, 0, &empty));
  const auto describe = [&](const sheaf_reduce_item_t& item, ReduceTask* task) {
    const Listed sources{item.srcs};
    SHEAF_TRY(api::check_source_count(sources, item.n_srcs));
    SHEAF_TRY(operation.describe(item.dst, sources, item.n_srcs, item.count, &task->fold));
    if (item.count != 0) *task = ReduceTask(task->fold, sources);
    return SHEAF_OK;
  };
  return guarded([&] { return post_batch(ex, items, n_items, describe, "reduce", dtype, op); });
}

sheaf_status_t sheaf_copy_batch(sheaf_executor_t* ex, const sheaf_copy_item_t* items,
                                size_t n_items) {
  const auto describe = [](const sheaf_copy_item_t& item, ReduceTask* task) {
    return api::describe_copy(item.dst, item.src, item.bytes, task);
  };
  return guarded([&] {
    return post_batch(ex, items, n_items, describe, "copy", SHEAF_UINT8, SHEAF_OP_SENTINEL);
  });
}
