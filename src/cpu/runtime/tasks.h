// Runs part of a task on the calling thread, with this machine's kernels.
#pragma once

#include "core/task.h"
#include "erasure/plan.h"

namespace sheaf::cpu {

// Runs the elements from `start`, where a block begins, to `end`, in the default float mode.
void run_sum(const SumTask& task, size_t start, size_t end);

// Makes every verdict intact. This comes before any `run_coding` of the task.
void begin_coding(const CodingTask& task);
// Takes the stripes as laid end to end, and runs the bytes from `start` to `end` of that.
void run_coding(const CodingTask& task, size_t start, size_t end);

// Lays out the tables that those take.
std::unique_ptr<const Plan::Prepared> prepare_plan(const Plan& plan, bool may_locate);

}  // namespace sheaf::cpu
