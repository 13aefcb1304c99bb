#include "tasks.h"

#include <numeric>

namespace sheaf::ucc {
namespace {

// Whether the task is of a known kind, with no more buffers than that has room for.
bool is_well_formed(const TaskArguments& task) {
  switch (task.kind) {
    case kReduce:
      return has_all_sources(task);
    case kReducePairs:
      return task.pairs.n_pairs <= kMaxBuffers;
    case kCopyMany:
      return task.copies.n_copies <= kMaxBuffers;
    default:
      return task.kind == kReduceStrided || task.kind == kCopy;
  }
}

sheaf_status_t post_pairs(sheaf_executor_t* ex, const ReducePairs& task) {
  const void* sources[kMaxBuffers][2];
  sheaf_reduce_item_t items[kMaxBuffers];
  for (size_t i = 0; i < task.n_pairs; ++i) {
    sources[i][0] = task.left[i];
    sources[i][1] = task.right[i];
    items[i] = {task.dst[i], sources[i], 2, task.counts[i]};
  }
  return sheaf_reduce_batch(ex, items, task.n_pairs, to_sheaf(task.type), to_sheaf(task.op), 1.0);
}

sheaf_status_t post_copies(sheaf_executor_t* ex, const CopyMany& task) {
  sheaf_copy_item_t items[kMaxBuffers];
  for (size_t i = 0; i < task.n_copies; ++i) items[i] = {task.dst[i], task.src[i], task.bytes[i]};
  return sheaf_copy_batch(ex, items, task.n_copies);
}

// `addresses` is the bitwise OR of all of the task's pointers and strides.
bool lacks(Type type, Operator op, double alpha, uintptr_t addresses) {
  const sheaf_dtype_t dtype = to_sheaf(type);
  const void* none = nullptr;
  if (sheaf_reduce(nullptr, nullptr, &none, 1, 0, dtype, to_sheaf(op), alpha) != SHEAF_OK) {
    return true;
  }
  const bool is_complex = dtype == SHEAF_COMPLEX64 || dtype == SHEAF_COMPLEX128;
  return addresses % (sheaf_dtype_size(dtype) / (is_complex ? 2 : 1)) != 0;
}

uintptr_t merged(const void* const* pointers, size_t count) {
  uintptr_t bits = 0;
  for (size_t i = 0; pointers != nullptr && i < count; ++i) {
    bits |= reinterpret_cast<uintptr_t>(pointers[i]);
  }
  return bits;
}

}  // namespace

sheaf_status_t post_other(sheaf_executor_t* ex, const TaskArguments& task) {
  if (task.kind == kCopy) return sheaf_copy(ex, task.copy.dst, task.copy.src, task.copy.bytes);
  if (!is_well_formed(task)) return SHEAF_ERR_INVALID_ARG;
  return task.kind == kReducePairs ? post_pairs(ex, task.pairs) : post_copies(ex, task.copies);
}

size_t bytes_written(const TaskArguments& task) {
  const auto size = [](Type type) { return sheaf_dtype_size(to_sheaf(type)); };
  const auto sum = [](const size_t* values, size_t n) {
    return std::accumulate(values, values + n, size_t{0});
  };
  switch (task.kind) {
    case kReduce:
      return task.reduce.count * size(task.reduce.type);
    case kReduceStrided:
      return task.strided.count * size(task.strided.type);
    case kReducePairs:
      return sum(task.pairs.counts, task.pairs.n_pairs) * size(task.pairs.type);
    case kCopyMany:
      return sum(task.copies.bytes, task.copies.n_copies);
    default:
      return task.copy.bytes;
  }
}

bool is_beyond_sheaf(const TaskArguments& task) {
  if (!is_well_formed(task)) return false;
  if (task.kind == kReduce) {
    const Reduce& it = task.reduce;
    return lacks(it.type, it.op, alpha_of(task, it.alpha),
                 merged(&it.dst, 1) | merged(sources_of(task), it.n_sources));
  }
  if (task.kind == kReduceStrided) {
    const ReduceStrided& it = task.strided;
    const void* pointers[] = {it.dst, it.first, it.rest};
    return lacks(it.type, it.op, alpha_of(task, it.alpha),
                 merged(pointers, it.n_rest > 0 ? 3 : 2) | (it.n_rest > 1 ? it.stride : 0));
  }
  const ReducePairs& it = task.pairs;
  return task.kind == kReducePairs &&
         lacks(it.type, it.op, 1.0,
               merged(it.dst, it.n_pairs) | merged(it.left, it.n_pairs) |
                   merged(it.right, it.n_pairs));
}

const char* refusal(const TaskArguments& task) {
  return is_well_formed(task) ? sheaf_last_error()
                              : "its kind is unknown, or it has more buffers than that kind holds";
}

Status to_ucc(sheaf_status_t status) {
  switch (status) {
    case SHEAF_OK:
      return kOk;
    case SHEAF_IN_PROGRESS:
      return kInProgress;
    case SHEAF_ERR_INVALID_ARG:
      return kInvalidParameter;
    case SHEAF_ERR_UNSUPPORTED:
      return kNotSupported;
    case SHEAF_ERR_NO_MEMORY:
      return kNoMemory;
    case SHEAF_ERR_NO_DEVICE:
      return kNoResource;
    default:
      return kOtherFailure;
  }
}

}  // namespace sheaf::ucc
