// The matrix of a coding task, and how a task goes through its rows.
#pragma once

#include <memory>
#include <vector>

#include "core/task.h"

namespace sheaf {

// A matrix that is ready for use. It never changes, and posted work shares its ownership.
struct Plan : std::enable_shared_from_this<Plan> {
  // What a back end derives from the coefficients ahead of its tasks. Only it can read that.
  struct Tables {
    virtual ~Tables() = default;
    size_t bytes = 0;
  };
  using MakeTables = std::unique_ptr<const Tables> (*)(const Plan&, bool may_locate);

  std::vector<uint8_t> inputs;        // the shard of each column
  std::vector<uint8_t> outputs;       // and of each row
  std::vector<uint8_t> coefficients;  // row by row
  std::unique_ptr<const Tables> tables;
};

// The shard of a task's row. Only a task that locates needs that, and it has a plan.
inline uint8_t output_shard(const CodingTask& task, size_t row) {
  return task.plan != nullptr ? task.plan->outputs[row] : 0;
}

// The rows that one pass over the inputs computes.
struct Pass {
  static constexpr size_t kMaxRows = 4;

  size_t n_rows;
  uint8_t rows[kMaxRows];
};

// To locate, every pass starts with the first two rows, since their ratio names the shard.
inline size_t rows_in_every_pass(const CodingTask& task) {
  return task.effect == Effect::kLocate ? 2 : 0;
}

inline size_t count_passes(const CodingTask& task) {
  if (task.n_outputs() <= Pass::kMaxRows) return 1;
  const size_t each = Pass::kMaxRows - rows_in_every_pass(task);
  return (task.n_outputs() - rows_in_every_pass(task) + each - 1) / each;
}

inline Pass pass_of(const CodingTask& task, size_t index) {
  if (task.n_outputs() <= Pass::kMaxRows) return {task.n_outputs(), {0, 1, 2, 3}};
  const size_t fixed = rows_in_every_pass(task);
  const auto start_of = [&](size_t i) {
    return fixed + (task.n_outputs() - fixed) * i / count_passes(task);
  };
  Pass pass{fixed, {0, 1}};
  for (size_t row = start_of(index), end = start_of(index + 1); row < end; ++row) {
    pass.rows[pass.n_rows++] = static_cast<uint8_t>(row);
  }
  return pass;
}

}  // namespace sheaf
