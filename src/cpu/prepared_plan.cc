#include "cpu/prepared_plan.h"

namespace sheaf::cpu {
namespace {

// This may put the pass's rows in another order, except to locate, where the first two must stay.
RowForm choose_form(const CodingTask& task, Pass* pass) {
  const Plan& plan = *task.plan;
  if (task.effect == Effect::kLocate) return RowForm::kAny;
  for (size_t i = 0; i < pass->n_rows; ++i) {
    if (plan.is_ones[pass->rows[i]] == 0) continue;
    std::swap(pass->rows[i], pass->rows[0]);
    return RowForm::kFirstOnes;
  }
  if (plan.paired_rows.empty() || task.column_step == 0) return RowForm::kAny;
  for (size_t i = 0; i < pass->n_rows; ++i) pass->rows[i] = plan.paired_rows[i];
  return RowForm::kPaired;
}

// Adds the memory that they take to `*bytes`.
std::vector<PreparedPass> prepare_passes(const Plan& plan, Effect effect, size_t* bytes) {
  CodingTask task(nullptr, plan.inputs.size(), plan.outputs.size());
  task.plan = &plan;
  task.effect = effect;
  std::vector<PreparedPass> passes(count_passes(task));
  for (size_t i = 0; i < passes.size(); ++i) {
    PreparedPass& pass = passes[i];
    pass.rows = choose_rows(task, i);
    const size_t n_tables = task.n_inputs * pass.rows.pass.n_rows;
    pass.nibble_tables.resize(n_tables);
    pass.bit_matrices.resize(n_tables);
    lay_out_tables(task, pass.rows, pass.nibble_tables.data());
    lay_out_tables(task, pass.rows, pass.bit_matrices.data());
    *bytes += sizeof pass + n_tables * (sizeof(NibbleTables) + sizeof(BitMatrix));
  }
  return passes;
}

}  // namespace

Rows choose_rows(const CodingTask& task, size_t pass) {
  Rows rows{pass_of(task, pass), RowForm::kAny, {}};
  rows.form = choose_form(task, &rows.pass);
  for (size_t i = 0; i < rows.pass.n_rows; ++i) {
    rows.row_starts[i] =
        row_start(task, rows.form == RowForm::kPaired ? task.n_outputs() + i : rows.pass.rows[i]);
  }
  return rows;
}

std::unique_ptr<const Plan::Prepared> prepare_plan(const Plan& plan, bool may_locate) {
  auto made = std::make_unique<PreparedPlan>();
  made->passes = prepare_passes(plan, Effect::kStore, &made->bytes);
  if (may_locate) made->locating_passes = prepare_passes(plan, Effect::kLocate, &made->bytes);
  return made;
}

}  // namespace sheaf::cpu
