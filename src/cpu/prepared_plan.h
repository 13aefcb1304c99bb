// A plan in the form that the CPU's kernels read. It is made with the plan, since laying it out
// would take a small task a quarter of its time.
#pragma once

#include "cpu/multipliers.h"
#include "erasure/plan.h"

namespace sheaf::cpu {

enum class RowForm : uint8_t {
  kAny,
  kFirstOnes,  // the first row needs no multiplication
  kPaired,     // the plan's paired rows, on two inputs or more from an even one
};

// The rows of a pass, in the order and form in which a kernel computes them.
struct Rows {
  Pass pass;
  RowForm form;
  size_t row_starts[Pass::kMostRows];
};

Rows choose_rows(const CodingTask& task, size_t pass);

// Writes a table for each row, for one input after another. A kernel then finds each table at a
// fixed distance from the last, and looks up no coefficient.
template <class Table>
void lay_out_tables(const CodingTask& task, const Rows& rows, Table* tables) {
  for (size_t j = 0; j < task.n_inputs; ++j) {
    for (size_t row = 0; row < rows.pass.n_rows; ++row) {
      const uint8_t coefficient =
          task.plan->coefficients[rows.row_starts[row] + j * task.column_step];
      *tables++ = kTables<Table>[coefficient];
    }
  }
}

struct PreparedPass {
  const NibbleTables* tables(const NibbleTables&) const { return nibble_tables.data(); }
  const BitMatrix* tables(const BitMatrix&) const { return bit_matrices.data(); }

  Rows rows;
  std::vector<NibbleTables> nibble_tables;
  std::vector<BitMatrix> bit_matrices;
};

struct PreparedPlan final : Plan::Prepared {
  // For a task that takes every column of its plan.
  static const PreparedPass& pass_for(const CodingTask& task, size_t pass) {
    const auto& own = static_cast<const PreparedPlan&>(*task.plan->prepared);
    return (task.effect == Effect::kLocate ? own.locating_passes : own.passes)[pass];
  }

  std::vector<PreparedPass> passes;
  std::vector<PreparedPass> locating_passes;
};

// A Plan::Prepare.
std::unique_ptr<const Plan::Prepared> prepare_plan(const Plan& plan, bool may_locate);

}  // namespace sheaf::cpu
