// Turns a type, an operator and alpha into a kernel and its last steps.
#pragma once

#include <cstring>

#include "core/catalog.h"
#include "core/error.h"
#include "core/task.h"

namespace sheaf::api {

[[gnu::cold]] Status refuse_pair(unsigned dtype, unsigned op);

// For a task that divides or scales. `fold` has its sources counted, and its kernel for `op`.
Status plan_finish(const catalog::Type& type, unsigned op, double alpha, Fold* fold);

// Fills in fold->reduction and fold->finish.
inline Status plan_arithmetic(unsigned dtype, unsigned op, double alpha, Fold* fold) {
  fold->reduction = catalog::find_kernel(dtype, op);
  if (fold->reduction == catalog::kNoKernel) return refuse_pair(dtype, op);
  // Compares bits, since the caller's floating-point modes are still in force.
  constexpr double kOne = 1.0;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  if (op != SHEAF_AVG && std::memcmp(&alpha, &kOne, sizeof alpha) == 0) return SHEAF_OK;
  return plan_finish(catalog::kTypes[dtype], op, alpha, fold);
}

}  // namespace sheaf::api
