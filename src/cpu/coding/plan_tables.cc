#include "cpu/coding/plan_tables.h"

#include <algorithm>

namespace sheaf::cpu {
namespace {

bool is_ones(const CodingTask& task, size_t row) {
  size_t j = 0;
  while (j < task.n_inputs() && task.coefficient(row, j) == 1) ++j;
  return j == task.n_inputs();
}

bool is_paired(const CodingTask& task, const Pass& pass) {
  for (size_t j = 1; j < task.n_inputs(); j += 2) {
    for (size_t i = 0; i < pass.n_rows / 2; ++i) {
      if (paired_coefficient(task, pass, i, j) != 0) return false;
    }
  }
  return true;
}

// Tries each way to pair the rows off, of which there are at most three.
bool find_pairs(const CodingTask& task, Pass* pass) {
  const size_t n_rows = pass->n_rows;
  for (size_t turn = 0; turn < (n_rows == 2 ? 1 : 3); ++turn) {
    if (is_paired(task, *pass)) return true;
    std::rotate(pass->rows + n_rows / 4, pass->rows + n_rows / 4 + 1, pass->rows + n_rows);
  }
  return false;
}

// This may put the pass's rows in another order, except to locate, where the first two must stay.
RowForm choose_form(const CodingTask& task, bool may_pair, Pass* pass) {
  if (task.effect == Effect::kLocate) return RowForm::kAny;
  for (size_t i = 0; i < pass->n_rows; ++i) {
    if (!is_ones(task, pass->rows[i])) continue;
    std::swap(pass->rows[i], pass->rows[0]);
    return RowForm::kFirstOnes;
  }
  may_pair = may_pair && pass->n_rows >= 2 && task.n_inputs() >= 2;
  return may_pair && find_pairs(task, pass) ? RowForm::kPaired : RowForm::kAny;
}

// Adds the size of the passes' tables to `*bytes`.
std::vector<PassTables> lay_out_passes(const Plan& plan, Effect effect, bool may_pair,
                                       size_t* bytes) {
  CodingTask task(nullptr, plan.inputs.size(), plan.outputs.size());
  task.matrix.first = plan.coefficients.data();
  task.effect = effect;
  std::vector<PassTables> passes(count_passes(task));
  for (size_t i = 0; i < passes.size(); ++i) {
    PassTables& pass = passes[i];
    pass.rows = choose_rows(task, i, may_pair);
    const size_t n_tables = task.n_inputs() * pass.rows.pass.n_rows;
    pass.nibble_tables.resize(n_tables);
    pass.bit_matrices.resize(n_tables);
    lay_out_tables(task, pass.rows, 0, task.n_inputs(), pass.nibble_tables.data());
    lay_out_tables(task, pass.rows, 0, task.n_inputs(), pass.bit_matrices.data());
    *bytes += sizeof pass + n_tables * (sizeof(NibbleTables) + sizeof(BitMatrix));
  }
  return passes;
}

}  // namespace

Rows choose_rows(const CodingTask& task, size_t pass, bool may_pair) {
  Rows rows{pass_of(task, pass), RowForm::kAny};
  rows.form = choose_form(task, may_pair, &rows.pass);
  return rows;
}

std::unique_ptr<const Plan::Tables> lay_out_plan(const Plan& plan, bool may_locate, bool may_pair) {
  auto made = std::make_unique<PlanTables>();
  made->passes = lay_out_passes(plan, Effect::kStore, may_pair, &made->bytes);
  if (may_locate)
    made->locating_passes = lay_out_passes(plan, Effect::kLocate, may_pair, &made->bytes);
  return made;
}

}  // namespace sheaf::cpu
