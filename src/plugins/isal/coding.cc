// ISA-L's erasure coding and vector functions.
#include "core/overlap.h"
#include "plugins/isal/calls.h"
#include "plugins/isal/library.h"

namespace sheaf::isal {
namespace {

// The coefficients lie on the caller's stack.
constexpr int kMaxCoefficients = 1024;

bool is_shape(int rows, int columns) {
  return rows > 0 && columns > 0 && columns <= SHEAF_MAX_SHARDS - rows;
}

}  // namespace

size_t Encode::serve(const TableForm& form, int len, int k, int rows, const uint8_t* tables,
                     void* const* data, void* const* coding) {
  uint8_t coefficients[kMaxCoefficients];
  const sheaf_coefficients_t matrix{coefficients, size_t(rows), size_t(k), size_t(k), 1};
  const bool is_done = is_shape(rows, k) && rows * k <= kMaxCoefficients &&
                       form.read(tables, rows * k, 1, coefficients) &&
                       are_apart(data, k, coding, rows, len) && multiply(matrix, data, coding, len);
  return is_done ? matrix.rows * len : 0;
}

size_t Update::serve(const TableForm& form, int len, int k, int rows, int index,
                     const uint8_t* tables, const void* data, void* const* coding) {
  uint8_t coefficients[SHEAF_MAX_SHARDS];
  const sheaf_coefficients_t matrix{coefficients, size_t(rows), 1, 1, 0};
  const bool is_done = is_shape(rows, 1) && index >= 0 && index < k &&
                       form.read(tables + index * form.bytes, rows, k, coefficients) &&
                       are_apart(&data, 1, coding, rows, len) &&
                       multiply(matrix, &data, coding, len, SHEAF_MULTIPLY_ADD);
  return is_done ? matrix.rows * len : 0;
}

size_t Multiply::serve(const TableForm& form, int len, const uint8_t* table, const void* source,
                       void* destination) {
  uint8_t coefficient = 0;
  const bool is_done = len % 32 == 0 && form.read(table, 1, 1, &coefficient) &&
                       (source == destination || are_apart(&source, 1, &destination, 1, len)) &&
                       multiply({&coefficient, 1, 1, 0, 0}, &source, &destination, len);
  return is_done ? len : 0;
}

}  // namespace sheaf::isal
