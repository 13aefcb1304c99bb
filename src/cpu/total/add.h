// Adds part of a task to totals, on the calling thread.
#pragma once

#include "core/task.h"
#include "cpu/total/kernels.h"

namespace sheaf::cpu {

// Both add the terms from `start`, which is even, to `end`, and carry. They need the default float
// mode.
void add_terms(const TotalKernels& kernels, const TotalTask& task, size_t start, size_t end,
               sheaf_total_t* totals);
// To the task's totals, which other threads may be adding to in the same way.
void add_terms_shared(const TotalKernels& kernels, const TotalTask& task, size_t start, size_t end);

}  // namespace sheaf::cpu
