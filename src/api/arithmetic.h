// Turns a type, an operator and alpha into a kernel and its last steps.
#pragma once

#include <cstring>

#include "core/catalog.h"
#include "core/error.h"
#include "core/task.h"

namespace sheaf::api {

[[gnu::cold]] Status refuse_pair(unsigned dtype, unsigned op);

// Whether a task divides or scales.
inline bool has_finish(unsigned op, double alpha) {
  // Compares bits, since the caller's floating-point modes are still in force.
  constexpr double kOne = 1.0;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  return op == SHEAF_AVG || std::memcmp(&alpha, &kOne, sizeof alpha) != 0;
}

// For such a task. `fold` has its sources counted, and its kernel for `op`.
Status plan_finish(const catalog::Type& type, unsigned op, double alpha, Fold* fold);

// Fills in fold->reduction and fold->finish.
inline Status plan_arithmetic(unsigned dtype, unsigned op, double alpha, Fold* fold) {
  fold->reduction = catalog::find_kernel(dtype, op);
  if (fold->reduction == catalog::kNoKernel) return refuse_pair(dtype, op);
  return has_finish(op, alpha) ? plan_finish(catalog::kTypes[dtype], op, alpha, fold) : SHEAF_OK;
}

}  // namespace sheaf::api
