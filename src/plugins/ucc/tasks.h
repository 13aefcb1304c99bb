// UCC's five kinds of task, as calls to Sheaf.
#pragma once

#include <sheaf/sheaf.h>

#include <iterator>

#include "layout.h"

namespace sheaf::ucc {

constexpr sheaf_dtype_t kNoType = SHEAF_DTYPE_SENTINEL;
constexpr sheaf_op_t kNoOperator = SHEAF_OP_SENTINEL;

// The gaps are 128-bit integers, long double and its complex type.
inline sheaf_dtype_t to_sheaf(Type type) {
  static constexpr sheaf_dtype_t kTypes[] = {
      SHEAF_INT8,    SHEAF_INT16,    SHEAF_INT32,  SHEAF_INT64,     kNoType,         SHEAF_UINT8,
      SHEAF_UINT16,  SHEAF_UINT32,   SHEAF_UINT64, kNoType,         SHEAF_FLOAT16,   SHEAF_FLOAT32,
      SHEAF_FLOAT64, SHEAF_BFLOAT16, kNoType,      SHEAF_COMPLEX64, SHEAF_COMPLEX128};
  const bool is_known = type % kTypeStep == 0 && type / kTypeStep < std::size(kTypes);
  return is_known ? kTypes[type / kTypeStep] : kNoType;
}

// The gaps are MAXLOC and MINLOC. The last is the average: UCC sums, and scales one step by alpha.
inline sheaf_op_t to_sheaf(Operator op) {
  static constexpr sheaf_op_t kOperators[] = {
      SHEAF_SUM,  SHEAF_PROD, SHEAF_MAX,  SHEAF_MIN,   SHEAF_LAND,  SHEAF_LOR, SHEAF_LXOR,
      SHEAF_BAND, SHEAF_BOR,  SHEAF_BXOR, kNoOperator, kNoOperator, SHEAF_SUM};
  return static_cast<size_t>(op) < std::size(kOperators) ? kOperators[op] : kNoOperator;
}

inline double alpha_of(const TaskArguments& task, const double& alpha) {
  return (task.flags & kScales) != 0 ? alpha : 1.0;
}

// These two are for a task of the kind kReduce.
inline bool has_all_sources(const TaskArguments& task) {
  return (task.flags & kHasLongList) != 0 || task.reduce.n_sources <= kMaxInlineSources;
}
inline const void* const* sources_of(const TaskArguments& task) {
  return (task.flags & kHasLongList) != 0 ? task.reduce.long_list : task.reduce.sources;
}

inline bool is_complex_product(const TaskArguments& task) {
  constexpr Operator kProduct = 1;
  const auto is_complex = [](Type type) {
    return to_sheaf(type) == SHEAF_COMPLEX64 || to_sheaf(type) == SHEAF_COMPLEX128;
  };
  if (task.kind == kReduceStrided) {
    return task.strided.op == kProduct && task.strided.n_rest > 0 && is_complex(task.strided.type);
  }
  return task.kind == kReduce && task.reduce.op == kProduct && task.reduce.n_sources > 1 &&
         has_all_sources(task) && is_complex(task.reduce.type);
}

// For a task that Sheaf has taken.
size_t bytes_written(const TaskArguments& task);

sheaf_status_t post_other(sheaf_executor_t* ex, const TaskArguments& task);

// Sheaf checks the arguments, and a task that it refuses has written nothing.
[[gnu::always_inline]] inline sheaf_status_t post(sheaf_executor_t* ex, const TaskArguments& task) {
  if (task.kind == kReduceStrided) {
    const ReduceStrided& it = task.strided;
    return sheaf_reduce_strided(ex, it.dst, it.first, it.rest, it.n_rest, it.stride, it.count,
                                to_sheaf(it.type), to_sheaf(it.op), alpha_of(task, it.alpha));
  }
  if (task.kind != kReduce || !has_all_sources(task)) return post_other(ex, task);
  const Reduce& it = task.reduce;
  return sheaf_reduce(ex, it.dst, sources_of(task), it.n_sources, it.count, to_sheaf(it.type),
                      to_sheaf(it.op), alpha_of(task, it.alpha));
}

// Whether a task that Sheaf refused only asks for something that it lacks, and UCC's own component
// may have: a type, an operator, a buffer that is not aligned, or an integer's alpha.
bool is_beyond_sheaf(const TaskArguments& task);

// Why `post` has just refused the task.
const char* refusal(const TaskArguments& task);

Status to_ucc(sheaf_status_t status);

}  // namespace sheaf::ucc
