#pragma once

#include "core/custom.h"

namespace sheaf::cpu {

// Folds the bytes from `start` on with a user's operator: its own kernel, or its callback.
void fold_custom(const Task& task, size_t start);

}  // namespace sheaf::cpu
