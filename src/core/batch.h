// The tasks of one post, and how they are stored so that they need nothing of the caller's but the
// payloads.
#pragma once

#include <functional>
#include <new>

#include "core/task.h"

namespace sheaf {

// A task or batch of up to this many pointers is posted without the heap.
constexpr size_t kInlinePointers = 128;
// The most that such a post takes when stored: as copies, which have two pointers each.
constexpr size_t kInlineBytes = kInlinePointers / 2 * sizeof(ReduceTask);
static_assert(sizeof(SumTask) + 2 * FusedSum::kMaxBuffers * sizeof(void*) <= kInlineBytes);

// An array of tasks of one kind. If there are several, their lists lie in one block, and may
// overlap.
class Batch {
 public:
  Batch() = default;
  Batch(const Task* first, size_t size) : first_(first), size_(size) {}

  size_t size() const { return size_; }
  const Task& operator[](size_t i) const {
    return *reinterpret_cast<const Task*>(reinterpret_cast<const std::byte*>(first_) +
                                          i * first_->bytes_before_list);
  }

  size_t stored_bytes() const {
    return size_ * first_->bytes_before_list + lists().size() * sizeof(void*) +
           with_kind(*first_, [](const auto& first) { return first.attached_bytes(); });
  }

  // Copies the tasks, then their lists, and then what the first attaches, to `storage`. A task that
  // attaches anything is alone in its batch.
  Batch store(void* storage) const {
    return with_kind(*first_, [&](const auto& first) { return store_as(&first, storage); });
  }

 private:
  struct Lists {
    size_t size() const { return end - begin; }

    const void* const* begin = nullptr;
    const void* const* end = nullptr;
  };

  Lists lists() const {
    Lists all;
    for (size_t i = 0; i < size_; ++i) {
      const Task& task = (*this)[i];
      if (task.list_size == 0) continue;
      all.begin = all.begin == nullptr ? task.list : std::min(all.begin, task.list);
      all.end = std::max(all.end, task.list + task.list_size, std::less<>());
    }
    return all;
  }

  template <class Kind>
  Batch store_as(const Kind* tasks, void* storage) const {
    const Lists given = lists();
    auto* copies = static_cast<Kind*>(storage);
    auto* pointers = reinterpret_cast<const void**>(copies + size_);
    for (size_t i = 0; i < size_; ++i) {
      Kind* copy = new (copies + i) Kind(tasks[i]);
      if (copy->list_size != 0) copy->list = pointers + (copy->list - given.begin);
    }
    for (size_t j = 0; j < given.size(); ++j) pointers[j] = given.begin[j];
    copies->attach(pointers + given.size());
    return {copies, size_};
  }

  const Task* first_ = nullptr;
  size_t size_ = 0;
};

}  // namespace sheaf
