// The product of a caller's own matrix and buffers.
#include <algorithm>

#include "api/shards.h"
#include "api/short_coding.h"
#include "api/traced.h"

using namespace sheaf;

namespace {

constexpr unsigned kAllFlags = SHEAF_MULTIPLY_ADD | SHEAF_MULTIPLY_UNCHECKED;

bool has_valid_shape(const sheaf_coefficients_t& matrix) {
  return matrix.rows - 1 < SHEAF_MAX_SHARDS - 1 &&
         matrix.columns - 1 < SHEAF_MAX_SHARDS - matrix.rows;
}

// So that no sum of an address and a span can overflow.
constexpr size_t kMaxStride = size_t{1} << 48;

size_t span_of(const sheaf_coefficients_t& matrix) {
  return (matrix.rows - 1) * matrix.row_stride + (matrix.columns - 1) * matrix.column_stride + 1;
}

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

// The kernels read the coefficients as they go.
Status check_matrix_apart(const CodingTask& task) {
  const Range coefficients{Role::kSource, 0, address(task.matrix.first), span_of(task.matrix)};
  for (size_t row = 0; row < task.n_outputs(); ++row) {
    if (!spans_overlap(coefficients,
                       {Role::kDestination, 0, address(task.output(row)), task.bytes}))
      continue;
    return fail(SHEAF_ERR_INVALID_ARG, "outputs[%zu] is written, and overlaps the matrix", row);
  }
  return SHEAF_OK;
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
  if (!are_known_apart(shards)) SHEAF_TRY(check_ranges(task, shards));
  SHEAF_TRY(check_matrix_apart(task));
  InPlaceRow in_place;
  if (shards.allows_in_place &&
      std::count(shards.at, shards.at + matrix->columns, task.output(0)) != 0)
    in_place.rewrite(&task, shards.at);
  SHEAF_TRACE_POST(ex, task, "multiply");
  return ex == nullptr ? cpu::code_here(task) : api::post(ex, {&task, 1});
}

// Whether a call is sound, and may run straight from the caller's arrays. False decides nothing.
SHEAF_ALWAYS_INLINE bool is_plainly_sound(const sheaf_coefficients_t* matrix,
                                          const void* const* inputs, void* const* outputs,
                                          size_t len) {
  api::OutputSpan written;
  return api::is_array_of_pointers(matrix) && api::is_array_of_pointers(inputs) &&
         api::is_array_of_pointers(outputs) && len != 0 && has_valid_shape(*matrix) &&
         (matrix->row_stride | matrix->column_stride) < kMaxStride && matrix->first != nullptr &&
         written.check(inputs, matrix->columns, outputs, matrix->rows, len) &&
         written.is_apart_from(matrix->first, span_of(*matrix)) &&
         written.is_apart_from(matrix, sizeof *matrix);
}

// For sound arguments. Any call that is not short goes the usual way.
SHEAF_ALWAYS_INLINE Status run_here(const sheaf_coefficients_t* matrix, const void* const* inputs,
                                    void* const* outputs, size_t len, unsigned flags) {
  const bool adds = (flags & SHEAF_MULTIPLY_ADD) != 0;
  const cpu::ShortKernel kernel = api::find_short_kernel(*matrix, len, adds);
  return kernel != nullptr ? kernel(*matrix, inputs, outputs, len, adds)
                           : check_and_post(nullptr, matrix, inputs, outputs, len, flags);
}

[[gnu::noinline]] Status multiply_checked(Executor* ex, const sheaf_coefficients_t* matrix,
                                          const void* const* inputs, void* const* outputs,
                                          size_t len, unsigned flags) {
  if (ex == nullptr && flags <= SHEAF_MULTIPLY_ADD &&
      is_plainly_sound(matrix, inputs, outputs, len))
    return run_here(matrix, inputs, outputs, len, flags);
  return check_and_post(ex, matrix, inputs, outputs, len, flags);
}

}  // namespace

sheaf_status_t sheaf_multiply(sheaf_executor_t* ex, const sheaf_coefficients_t* matrix,
                              const void* const* inputs, void* const* outputs, size_t len,
                              unsigned flags) {
  if (ex == nullptr && (flags | SHEAF_MULTIPLY_ADD) == kAllFlags)
    return run_here(matrix, inputs, outputs, len, flags);
  return multiply_checked(ex, matrix, inputs, outputs, len, flags);
}
