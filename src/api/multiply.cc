// The product of a caller's own matrix and buffers.
#include <algorithm>

#include "api/shards.h"

using namespace sheaf;

namespace {

constexpr unsigned kAllFlags = SHEAF_MULTIPLY_ADD | SHEAF_MULTIPLY_UNCHECKED;

bool has_valid_shape(const sheaf_coefficients_t& matrix) {
  return matrix.rows - 1 < SHEAF_MAX_SHARDS - 1 &&
         matrix.columns - 1 < SHEAF_MAX_SHARDS - matrix.rows;
}

// So that no sum of an address and a span can overflow.
constexpr size_t kMaxStride = size_t{1} << 48;

Status check_matrix(const sheaf_coefficients_t* matrix) {
  SHEAF_TRY(api::require_array(matrix, "matrix"));
  if (!has_valid_shape(*matrix)) {
    return fail(
        SHEAF_ERR_INVALID_ARG,
        "matrix has %zu rows and %zu columns; each must be at least 1, and their sum at most %d",
        matrix->rows, matrix->columns, SHEAF_MAX_SHARDS);
  }
  if ((matrix->row_stride | matrix->column_stride) >= kMaxStride) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "matrix has row_stride %zu and column_stride %zu; each must be below 2^48",
                matrix->row_stride, matrix->column_stride);
  }
  return api::require(matrix->first, "matrix->first");
}

// One row may write over an input. That is the same as adding to the output, with the input's own
// coefficient raised by one. Kernels that take the inputs in groups then need only have it first.
class InPlaceRow {
 public:
  // Changes a task whose output is exactly some of its inputs. This object must outlive it.
  void rewrite(CodingTask* task, const void** list) {
    const void* output = task->output(0);
    uint8_t own = task->effect == Effect::kAdd ? 0 : 1;
    size_t columns = 0;
    for (size_t j = 0; j < task->n_inputs(); ++j) {
      const uint8_t coefficient = task->coefficient(0, j);
      own ^= list[j] == output ? coefficient : 0;
      if (list[j] == output) continue;
      row_[columns] = coefficient;
      list[columns++] = list[j];
    }
    if (own != 0 || columns == 0) {
      row_[columns] = own;
      list[columns] = output;
      std::swap(row_[0], row_[columns]);
      std::swap(list[0], list[columns++]);
    }
    list[columns] = output;
    task->list_size = columns + 1;
    task->matrix = {row_, 1, columns, columns, 1};
    task->effect = Effect::kAdd;
  }

 private:
  uint8_t row_[SHEAF_MAX_SHARDS];
};

[[gnu::noinline]] Status check_and_post(Executor* ex, const sheaf_coefficients_t* matrix,
                                        const void* const* inputs, void* const* outputs, size_t len,
                                        unsigned flags) {
  if (flags > kAllFlags) {
    return fail(SHEAF_ERR_INVALID_ARG, "flags is %#x; this release knows only %#x", flags,
                kAllFlags);
  }
  SHEAF_TRY(check_matrix(matrix));
  if (len == 0) return api::health(ex);
  api::Shards shards;
  shards.len = len;
  shards.n_inputs = matrix->columns;
  shards.array = "inputs";
  SHEAF_TRY(add_list(inputs, matrix->columns, &shards));
  shards.array = "outputs";
  SHEAF_TRY(add_list(outputs, matrix->rows, &shards));
  CodingTask task(shards.at, matrix->columns, matrix->rows);
  task.matrix = *matrix;
  task.effect = (flags & SHEAF_MULTIPLY_ADD) != 0 ? Effect::kAdd : Effect::kStore;
  task.bytes = len;
  shards.allows_in_place = matrix->rows == 1;
  SHEAF_TRY(check_ranges(task, shards));
  InPlaceRow in_place;
  if (shards.allows_in_place &&
      std::count(shards.at, shards.at + matrix->columns, task.output(0)) != 0)
    in_place.rewrite(&task, shards.at);
  return api::post_coding(ex, task, "multiply");
}

// The quick check. The kernels read the arrays and the matrix as they go, so those must survive
// too.
SHEAF_ALWAYS_INLINE bool is_plainly_sound(const sheaf_coefficients_t* matrix,
                                          const void* const* inputs, void* const* outputs,
                                          size_t len) {
  OutputSpan written;
  return api::is_array_of_pointers(matrix) && api::is_array_of_pointers(inputs) &&
         api::is_array_of_pointers(outputs) && len != 0 && has_valid_shape(*matrix) &&
         (matrix->row_stride | matrix->column_stride) < kMaxStride && matrix->first != nullptr &&
         written.check(inputs, matrix->columns, outputs, matrix->rows, len) &&
         written.is_apart_from(inputs, matrix->columns * sizeof *inputs) &&
         written.is_apart_from(outputs, matrix->rows * sizeof *outputs) &&
         written.is_apart_from(matrix->first, api::span_of(*matrix)) &&
         written.is_apart_from(matrix, sizeof *matrix);
}

}  // namespace

sheaf_status_t sheaf_multiply(sheaf_executor_t* ex, const sheaf_coefficients_t* matrix,
                              const void* const* inputs, void* const* outputs, size_t len,
                              unsigned flags) {
  const auto as_task = [=] { return check_and_post(ex, matrix, inputs, outputs, len, flags); };
  const bool is_vouched_for = (flags & SHEAF_MULTIPLY_UNCHECKED) != 0;
  if (!api::may_skip_task(ex) || flags > kAllFlags ||
      !(is_vouched_for || is_plainly_sound(matrix, inputs, outputs, len)))
    return as_task();
  return cpu::multiply_if_short(*matrix, inputs, outputs, len, (flags & SHEAF_MULTIPLY_ADD) != 0,
                                as_task);
}
