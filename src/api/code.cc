// Creating codes, and asking about them.
#include "erasure/code.h"

#include "api/boundary.h"
#include "cpu/runtime/coding.h"
#include "erasure/matrices.h"

using namespace sheaf;

namespace {

Status check_shape(unsigned k, unsigned m) {
  if (k >= 1 && m >= 1 && uint64_t{k} + m <= SHEAF_MAX_SHARDS) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG,
              "k is %u and m is %u; each must be at least 1, and their sum at most %d", k, m,
              SHEAF_MAX_SHARDS);
}

}  // namespace

sheaf_status_t sheaf_code_create(unsigned k, unsigned m, sheaf_matrix_t matrix,
                                 sheaf_code_t** code) {
  SHEAF_TRY(check_shape(k, m));
  const unsigned family = matrix;
  return guarded([&] {
    std::vector<uint8_t> rows;
    SHEAF_TRY(erasure::make_matrix(family, k, m, &rows));
    return sheaf_code_create_custom(k, m, rows.data(), code);
  });
}

sheaf_status_t sheaf_code_create_custom(unsigned k, unsigned m, const uint8_t* rows,
                                        sheaf_code_t** code) {
  SHEAF_TRY(check_shape(k, m));
  SHEAF_TRY(api::require(rows, "rows"));
  SHEAF_TRY(api::require(code, "code"));
  return guarded([&] {
    *code = new Code(k, m, rows, cpu::make_plan_tables);
    return SHEAF_OK;
  });
}

sheaf_status_t sheaf_code_destroy(sheaf_code_t* code) {
  delete code;
  return SHEAF_OK;
}

sheaf_status_t sheaf_code_describe(const sheaf_code_t* code, unsigned* k, unsigned* m,
                                   const uint8_t** rows) {
  SHEAF_TRY(api::require(code, "code"));
  if (k != nullptr) *k = code->k();
  if (m != nullptr) *m = code->m();
  if (rows != nullptr) *rows = code->encoding().coefficients.data();
  return SHEAF_OK;
}

const char* sheaf_matrix_name(sheaf_matrix_t matrix) { return erasure::matrix_name(matrix); }
