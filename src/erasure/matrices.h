// The named coding matrices. Stored shards depend on every coefficient, so none may ever change.
#pragma once

#include <cstdint>
#include <vector>

#include "core/error.h"

namespace sheaf::erasure {

// nullptr for an unknown value.
const char* matrix_name(unsigned matrix);

// Gives m rows of k. The shape is within the limits, but the matrix may be unknown or unfit for it.
Status make_matrix(unsigned matrix, unsigned k, unsigned m, std::vector<uint8_t>* rows);

}  // namespace sheaf::erasure
