// What the coding calls share: the two layouts of shards, their checks, and posting.
#pragma once

#include "api/boundary.h"
#include "api/traced.h"
#include "core/overlap.h"

namespace sheaf::api {

// The shards of the first stripe, and how the others follow.
struct Shards {
  size_t count = 0;
  size_t len = 0;
  size_t stripes = 1;
  size_t stripe_stride = 0;
  bool has_checked_strides = false;      // which keep every shard apart
  bool allows_in_place = false;          // whether an output may be exactly an input
  const void* at[SHEAF_MAX_SHARDS + 1];  // an update of a 1+255 code has the most

  // For messages: what the caller calls the first few, and then the array that has the rest.
  const char* const* names = nullptr;
  size_t n_names = 0;
  const char* array = "shards";
  size_t n_inputs = 0;  // that lie in an array of their own, before that one
};

// Appends an array of the caller's.
SHEAF_ALWAYS_INLINE Status add_list(const void* const* list, size_t count, Shards* shards) {
  SHEAF_TRY(require_array(list, shards->array));
  for (size_t i = 0; i < count; ++i) shards->at[shards->count + i] = list[i];
  shards->count += count;
  return SHEAF_OK;
}

// Lists the first stripe of a strided layout. With `apart`, no two shards may overlap.
Status add_stripes(const sheaf_stripes_t* stripes, size_t count, bool apart, Shards* shards);

// From the first coefficient to the end of the last.
inline size_t span_of(const sheaf_coefficients_t& matrix) {
  return (matrix.rows - 1) * matrix.row_stride + (matrix.columns - 1) * matrix.column_stride + 1;
}

// Holds a task on those shards to the rules of ranges.h, and explains a refusal. Its list has the
// shards in their own order, or else in that of `indices`.
Status check_rules(const CodingTask& task, const Shards& shards, const uint8_t* indices);

// Tries the quick check first, for a task that writes.
SHEAF_ALWAYS_INLINE Status check_ranges(const CodingTask& task, const Shards& shards) {
  const auto is_matrix_apart = [&task] {
    OutputSpan span;
    return span.check(nullptr, 0, task.outputs(), task.n_outputs(), task.bytes) &&
           span.is_apart_from(task.matrix.first, span_of(task.matrix));
  };
  const bool is_sound =
      task.writes() && (task.plan != nullptr || is_matrix_apart()) &&
      (shards.has_checked_strides ||
       are_apart(task.list, task.n_inputs(), task.outputs(), task.n_outputs(), task.bytes));
  return is_sound ? SHEAF_OK : check_rules(task, shards, nullptr);
}

// `kind` names the call in a trace.
SHEAF_ALWAYS_INLINE Status post_coding(Executor* executor, const CodingTask& task,
                                       [[maybe_unused]] const char* kind) {
  SHEAF_TRACE_POST(executor, task, kind);
  return executor == nullptr ? cpu::code_here(task) : post(executor, {&task, 1});
}

}  // namespace sheaf::api
