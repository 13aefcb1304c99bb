#include "erasure/matrices.h"

#include "erasure/field.h"

namespace sheaf::erasure {
namespace {

// Each gives the coefficient of parity row i and data column j.

uint8_t isal_cauchy(unsigned k, unsigned, unsigned i, unsigned j) { return over(1, (k + i) ^ j); }

uint8_t isal_rs(unsigned, unsigned, unsigned i, unsigned j) { return power_of_two(i * j); }

// The polynomial through the data at 0 to k - 1, evaluated at k + i.
uint8_t backblaze(unsigned k, unsigned, unsigned i, unsigned j) {
  uint8_t product = 1;
  for (unsigned l = 0; l < k; ++l) {
    if (l != j) product = times(product, over((k + i) ^ l, j ^ l));
  }
  return product;
}

uint8_t jerasure(unsigned k, unsigned m, unsigned i, unsigned j) {
  if (i == 0) return 1;
  const uint8_t last_row = over(k ^ j, k);
  return i == m - 1 ? last_row : times(last_row, over(k + i, (k + i) ^ j));
}

struct Family {
  const char* name;
  uint8_t (*coefficient)(unsigned k, unsigned m, unsigned i, unsigned j);
};

// In the order of sheaf_matrix_t.
constexpr Family kFamilies[] = {{"isal_cauchy", isal_cauchy},
                                {"isal_rs", isal_rs},
                                {"backblaze", backblaze},
                                {"jerasure", jerasure}};

bool isal_rs_survives_every_loss(unsigned k, unsigned m) {
  return m <= 3 || k <= 3 || (m == 4 && k <= 21) || (k == 4 && m <= 21) || (k == 5 && m == 5);
}

}  // namespace

const char* matrix_name(unsigned matrix) {
  return matrix < std::size(kFamilies) ? kFamilies[matrix].name : nullptr;
}

Status make_matrix(unsigned matrix, unsigned k, unsigned m, std::vector<uint8_t>* rows) {
  if (matrix_name(matrix) == nullptr) {
    return fail(SHEAF_ERR_INVALID_ARG, "matrix is %d; it must be a sheaf_matrix_t, from 0 to %zu",
                static_cast<int>(matrix), std::size(kFamilies) - 1);
  }
  if (matrix == SHEAF_MATRIX_ISAL_RS && !isal_rs_survives_every_loss(k, m)) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "matrix is SHEAF_MATRIX_ISAL_RS, which with k %u and m %u does not survive every "
                "loss of m shards; use SHEAF_MATRIX_ISAL_CAUCHY, or for existing data, give the "
                "coefficients to sheaf_code_create_custom",
                k, m);
  }
  for (unsigned i = 0; i < m; ++i) {
    for (unsigned j = 0; j < k; ++j) rows->push_back(kFamilies[matrix].coefficient(k, m, i, j));
  }
  return SHEAF_OK;
}

}  // namespace sheaf::erasure
