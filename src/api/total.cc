// The calls on exact totals.
#include "api/ranges.h"
#include "api/traced.h"
#include "core/catalog.h"
#include "cpu/total/round.h"

using namespace sheaf;

namespace {

constexpr const char* kOperandNames[] = {"total", "x", "y"};

struct TotalOperands {
  size_t alignment_of(const Range& range) const {
    return range.is_written() ? alignof(sheaf_total_t) : element_bytes;
  }
  static bool may_coincide(const Range&, const Range&) { return false; }

  size_t element_bytes;
};

[[gnu::cold]] Status refuse(const api::Violation& violation, const TotalOperands& operands) {
  const Range& range = violation.range;
  const char* name = kOperandNames[range.operand];
  const auto* start = reinterpret_cast<const void*>(range.start);
  switch (violation.rule) {
    case api::Rule::kNotNull:
      return api::require(nullptr, name);
    case api::Rule::kAligned:
      return fail(SHEAF_ERR_INVALID_ARG, "%s is %p; it must be aligned to %zu bytes", name, start,
                  operands.alignment_of(range));
    case api::Rule::kStrideAligned:
      return fail(SHEAF_ERR_INVALID_ARG, "stride is %zu; it must be a multiple of %zu bytes",
                  range.stride, operands.element_bytes);
    case api::Rule::kFits:
      return fail(SHEAF_ERR_INVALID_ARG,
                  "%s is %p, and %zu rows of %zu bytes at a stride of %zu overflow an address",
                  name, start, range.count, range.bytes, range.stride);
    case api::Rule::kApart:
      break;
  }
  return fail(SHEAF_ERR_INVALID_ARG, "total (%p, %zu bytes) overlaps row %zu of %s (%p, %zu bytes)",
              reinterpret_cast<const void*>(violation.written.start), violation.written.bytes,
              violation.index, name, start, range.bytes);
}

Status refuse_dtype(unsigned dtype, const char* wanted) {
  const catalog::Type* type = catalog::find_type(dtype);
  if (type != nullptr)
    return fail(SHEAF_ERR_UNSUPPORTED, "dtype is %s; it must be %s", type->name, wanted);
  return fail(SHEAF_ERR_INVALID_ARG, "dtype is %d; it must be %s", static_cast<int>(dtype), wanted);
}

Status choose_element(unsigned dtype, TotalTask* task) {
  const catalog::Type* type = catalog::find_type(dtype);
  if (type == nullptr || type->is_integer) return refuse_dtype(dtype, "a float or a complex type");
  const bool is_complex = dtype >= SHEAF_COMPLEX64;
  if (is_complex && task->y != nullptr) {
    return fail(SHEAF_ERR_UNSUPPORTED,
                "y is given, and dtype is %s; for a norm, pass the parts as twice as many reals",
                type->name);
  }
  const unsigned part = is_complex ? dtype - SHEAF_COMPLEX64 + SHEAF_FLOAT32 : dtype;
  task->element = part - SHEAF_FLOAT8_E4M3;
  task->element_bytes = catalog::kTypes[part].size;
  task->parts = is_complex ? 2 : 1;
  return SHEAF_OK;
}

Status add(Executor* ex, sheaf_total_t* total, const void* x, const void* y, size_t rows,
           size_t stride, size_t count, unsigned dtype) {
  TotalTask task;
  task.totals = total;
  task.x = static_cast<const uint8_t*>(x);
  task.y = static_cast<const uint8_t*>(y);
  SHEAF_TRY(choose_element(dtype, &task));
  if (rows == 0 || count == 0) return api::health(ex);
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, catalog::kTypes[dtype].size, &bytes) ||
      __builtin_mul_overflow(bytes, rows, &bytes) || bytes > PTRDIFF_MAX) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "count is %zu and rows is %zu, so the size in bytes overflows", count, rows);
  }
  task.count = count * task.parts;
  task.rows = rows;
  task.stride = rows > 1 ? stride : 0;
  Status status = SHEAF_OK;
  const TotalOperands operands{task.element_bytes};
  api::RulesFor<TotalOperands>{operands}.check(
      [&](const api::Violation& violation) { status = refuse(violation, operands); }, task);
  SHEAF_TRY(status);
  if (task.stride == task.row_bytes()) {
    task.count = task.terms();
    task.rows = 1;
  }
  if (api::may_skip_task(ex)) return cpu::total_here(task);
  SHEAF_TRACE_POST(ex, task, dtype);
  return api::post(ex, {&task, 1});
}

template <class Bits>
Status give(Bits bits, void* result) {
  std::memcpy(result, &bits, sizeof bits);
  return SHEAF_OK;
}

}  // namespace

sheaf_status_t sheaf_total_add(sheaf_executor_t* ex, sheaf_total_t* total, const void* x,
                               const void* y, size_t count, sheaf_dtype_t dtype) {
  return add(ex, total, x, y, 1, 0, count, dtype);
}

sheaf_status_t sheaf_total_add_strided(sheaf_executor_t* ex, sheaf_total_t* total, const void* x,
                                       const void* y, size_t rows, size_t stride, size_t count,
                                       sheaf_dtype_t dtype) {
  return add(ex, total, x, y, rows, stride, count, dtype);
}

sheaf_status_t sheaf_total_round(const sheaf_total_t* total, sheaf_dtype_t dtype, void* result) {
  SHEAF_TRY(api::require(total, "total"));
  SHEAF_TRY(api::require(result, "result"));
  if (address(total) % alignof(sheaf_total_t) != 0) {
    return fail(SHEAF_ERR_INVALID_ARG, "total is %p; it must be aligned to %zu bytes",
                static_cast<const void*>(total), alignof(sheaf_total_t));
  }
  if (dtype == SHEAF_FLOAT32) return give(cpu::round_to_float32(*total), result);
  if (dtype == SHEAF_FLOAT64) return give(cpu::round_to_float64(*total), result);
  return refuse_dtype(dtype, "float32 or float64");
}
