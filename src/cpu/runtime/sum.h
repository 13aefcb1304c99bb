// Runs part of a fused sum on the calling thread, with this machine's kernels.
#pragma once

#include "cpu/runtime/machine.h"

namespace sheaf::cpu {

// Runs the elements from `start`, where a block begins, to `end`, in the default float mode.
void run_sum(const Machine& chosen, const SumTask& task, size_t start, size_t end);

}  // namespace sheaf::cpu
