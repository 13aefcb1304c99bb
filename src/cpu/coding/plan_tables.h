// The tables of a matrix, in the order that the CPU's kernels read them. A plan keeps its own,
// since laying them out would take a small task a quarter of its time.
#pragma once

#include "cpu/coding/multipliers.h"
#include "erasure/plan.h"

namespace sheaf::cpu {

enum class RowForm : uint8_t {
  kAny,
  kFirstOnes,  // the first row needs no multiplication
  // As a small Cauchy matrix has. This takes inputs two at a time from an even one, with x + y in
  // the place of x. Each of its first rows, half of them all, is the sum of an output and the one
  // half the rows on, and in those y drops out. So a 2-by-2 block costs three multiplications, and
  // not four.
  kPaired,
};

// The rows of a pass, in the order and form in which a kernel computes them.
struct Rows {
  Pass pass;
  RowForm form;
};

Rows choose_rows(const CodingTask& task, size_t pass, bool may_pair);

// The coefficient at row i and column j of the paired form, whose rows are in the order of `pass`.
inline uint8_t paired_coefficient(const CodingTask& task, const Pass& pass, size_t i, size_t j) {
  const size_t half = pass.n_rows / 2;
  const auto summed = [&](size_t column) {
    return task.coefficient(pass.rows[i], column) ^
           (i < half ? task.coefficient(pass.rows[i + half], column) : 0);
  };
  return summed(j) ^ (j % 2 == 0 ? 0 : summed(j - 1));
}

// Writes a table for each row, for one input after another. A kernel then finds each table at a
// fixed distance from the last, and looks up no coefficient.
template <class Table>
void lay_out_tables(const CodingTask& given, const Rows& chosen, size_t first_input,
                    size_t end_input, Table* tables) {
  const CodingTask task = given;  // so that the compiler knows that no store changes these
  const Rows rows = chosen;
  const size_t n_rows = rows.pass.n_rows;
  for (size_t i = 0; i < n_rows; ++i) {
    for (size_t j = first_input; j < end_input; ++j) {
      tables[(j - first_input) * n_rows + i] =
          kTables<Table>[rows.form == RowForm::kPaired ? paired_coefficient(task, rows.pass, i, j)
                                                       : task.coefficient(rows.pass.rows[i], j)];
    }
  }
}

struct PassTables {
  const NibbleTables* tables(const NibbleTables&) const { return nibble_tables.data(); }
  const BitMatrix* tables(const BitMatrix&) const { return bit_matrices.data(); }

  Rows rows;
  std::vector<NibbleTables> nibble_tables;
  std::vector<BitMatrix> bit_matrices;
};

struct PlanTables final : Plan::Tables {
  // Only a task that takes every column of a plan can use its tables.
  static bool serves(const CodingTask& task) {
    return task.plan != nullptr && task.matrix.column_stride != 0;
  }
  static const PassTables& pass_for(const CodingTask& task, size_t pass) {
    const auto& own = static_cast<const PlanTables&>(*task.plan->tables);
    return (task.effect == Effect::kLocate ? own.locating_passes : own.passes)[pass];
  }

  std::vector<PassTables> passes;
  std::vector<PassTables> locating_passes;
};

std::unique_ptr<const Plan::Tables> lay_out_plan(const Plan& plan, bool may_locate, bool may_pair);

}  // namespace sheaf::cpu
