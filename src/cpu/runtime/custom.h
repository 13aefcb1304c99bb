#pragma once

#include "core/custom.h"

namespace sheaf::cpu {

// Folds the bytes from `start` to `end` with a user's operator: its own kernel, or its callback.
void fold_custom(const ReduceTask& task, size_t start, size_t end);

}  // namespace sheaf::cpu
