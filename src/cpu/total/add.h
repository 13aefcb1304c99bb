// Adds part of a task to totals, on the calling thread.
#pragma once

#include "core/task.h"
#include "cpu/total/kernels.h"

namespace sheaf::cpu {

// Adds the terms from `start`, which is even, to `end`, and carries. It needs the default float
// mode.
void add_terms(const TotalKernels& kernels, const TotalTask& task, size_t start, size_t end,
               sheaf_total_t* totals);

// Adds one total to another, and carries.
void merge(const sheaf_total_t& from, sheaf_total_t* total);

}  // namespace sheaf::cpu
