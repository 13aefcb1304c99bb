#pragma once

#include "api/boundary.h"
#include "core/catalog.h"
#include "core/custom.h"

namespace sheaf::api {

inline bool is_custom(unsigned dtype, unsigned op) {
  return dtype == SHEAF_CUSTOM || (op >= SHEAF_CUSTOM && op < SHEAF_OP_SENTINEL);
}

// Holds a user's operator for one call, once it is known to run on that executor.
Status check_operator(Executor* executor, unsigned dtype, unsigned op, double alpha,
                      custom::Pin* pin);

}  // namespace sheaf::api
