// A checked task in either layout, for code that queues tasks or takes several at once.
#pragma once

#include <sheaf/kernel/task.h>

namespace sheaf {

using kernel::Fold;
using kernel::Listed;
using kernel::Strided;

// A task or batch of up to this many pointers is posted without the heap.
constexpr size_t kInlinePointers = 128;
constexpr size_t kInlineTasks = kInlinePointers / 2;

struct Task {
  size_t listed_pointers() const { return list != nullptr ? fold.n_sources : 0; }

  Fold fold;
  const void* const* list;  // not owned; nullptr if the sources are `strided`
  Strided strided;
};

inline Task make_task(const Fold& fold, const Strided& sources) { return {fold, nullptr, sources}; }

// One or two sources are strided too, and then there is no list to keep alive.
inline Task make_task(const Fold& fold, const Listed& sources) {
  if (fold.n_sources > 2) return {fold, sources.pointers, {}};
  return make_task(fold, Strided{source(sources, 0), source(sources, fold.n_sources - 1), 0});
}

// Turns the layout back into a tag.
template <class Action>
auto with_sources(const Task& task, Action action) {
  return task.list != nullptr ? action(Listed{task.list}) : action(task.strided);
}

// A task's sources, for the kernels that take either layout.
class EitherLayout {
 public:
  explicit EitherLayout(const Task& task)
      : task_(task), pair_{task.strided.first, task.strided.rest} {}

  kernel::ListedThenStrided get() const {
    if (task_.list != nullptr) return {task_.list, task_.fold.n_sources - 1, 0};
    return {pair_, 1, task_.strided.stride};
  }

 private:
  const Task& task_;
  const void* pair_[2];
};

struct Tasks {
  const Task* begin() const { return first; }
  const Task* end() const { return first + count; }

  const Task* first;
  size_t count;
};

// The bytes that `copy_tasks` needs.
inline size_t copied_size(Tasks tasks) {
  size_t bytes = tasks.count * sizeof(Task);
  for (const Task& task : tasks) bytes += task.listed_pointers() * sizeof(void*);
  return bytes;
}

// Copies the tasks, and their lists after them.
inline Tasks copy_tasks(Tasks tasks, void* room) {
  auto* copy = static_cast<Task*>(room);
  auto* pointers = reinterpret_cast<const void**>(copy + tasks.count);
  for (const Task& task : tasks) {
    *copy = task;
    if (task.list != nullptr) copy->list = pointers;
    for (size_t j = 0; j < task.listed_pointers(); ++j) *pointers++ = task.list[j];
    ++copy;
  }
  return {static_cast<Task*>(room), tasks.count};
}

}  // namespace sheaf
