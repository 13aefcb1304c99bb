#include "cpu/runtime/coding.h"

namespace sheaf::cpu {
namespace {

// Several sweeps take turns on so much of each shard that what they share stays in the caches.
constexpr size_t kTurnBytes = 16 << 10;

// From memory, more inputs than kMaxStreamedSources go in groups of this size.
constexpr size_t kStreamsPerGroup = 8;

// For a task that has no plan, the tables of so many inputs are laid out on the stack.
constexpr size_t kMaxStackInputs = 32;
// Below this, looking for pairs of rows in such a task takes longer than they save.
constexpr size_t kMinBytesToPair = 4 << 10;

size_t bytes_touched(const CodingTask& task) { return task.stripes * task.bytes * task.list_size; }

// Prefetch pays when shards come from memory, or from the last-level cache with many streams.
// Elsewhere it costs 4%.
bool gains_from_prefetch(const Machine& chosen, const CodingTask& task) {
  const bool is_wide = task.list_size > 10;
  return bytes_touched(task) >=
         std::min<size_t>(chosen.nontemporal_bytes, is_wide ? 1 << 20 : SIZE_MAX);
}

// The outputs carry the sums from one group of inputs to the next.
void choose_inputs(size_t group, size_t groups, Sweep* sweep) {
  const auto even_start = [&](size_t of) { return sweep->inputs() * of / groups / 2 * 2; };
  sweep->first_input = group == 0 ? 0 : even_start(group);
  sweep->end_input = group + 1 == groups ? sweep->inputs() : even_start(group + 1);
  sweep->effect = group == 0 ? sweep->task->effect : Effect::kAdd;
}

// Gives the sweep its rows and tables. If its plan has no tables, they are laid out in `on_stack`.
template <class Table>
void choose_pass(size_t pass, bool may_pair, Table* on_stack, Sweep* sweep) {
  const CodingTask& task = *sweep->task;
  Rows& rows = *sweep;
  if (PlanTables::serves(task)) {
    const PassTables& laid_out = PlanTables::pass_for(task, pass);
    rows = laid_out.rows;
    sweep->tables = laid_out.tables(Table{}) + sweep->first_input * rows.pass.n_rows;
  } else {
    rows = choose_rows(task, pass, may_pair && task.bytes >= kMinBytesToPair);
    lay_out_tables(task, rows, sweep->first_input, sweep->end_input, on_stack);
    sweep->tables = on_stack;
  }
  for (size_t i = 0; i < rows.pass.n_rows; ++i) sweep->outputs[i] = task.output(rows.pass.rows[i]);
}

size_t count_groups(const CodingTask& task, bool is_far) {
  const size_t inputs = task.n_inputs();
  if (is_far && task.writes() && inputs > kMaxStreamedSources)
    return (inputs + kStreamsPerGroup - 1) / kStreamsPerGroup;
  if (inputs <= kMaxStackInputs || PlanTables::serves(task)) return 1;
  return inputs / (kMaxStackInputs - 2) + 1;  // an even start may lengthen a group by two
}

// Runs one sweep on each stripe that has bytes from `start` to `end`.
void sweep_stripes(CodingKernel kernel, Sweep& sweep, size_t start, size_t end, Traffic traffic) {
  const CodingTask& task = *sweep.task;
  size_t stripe = start < task.bytes ? 0 : start / task.bytes;
  for (size_t within = start - stripe * task.bytes; start < end; ++stripe, within = 0) {
    const size_t bytes = std::min(task.bytes - within, end - start);
    const size_t offset = stripe * task.stripe_stride + within;
    sweep.verdict = task.writes() ? nullptr : task.verdicts + stripe;
    kernel(sweep, offset, offset + bytes, traffic);
    start += bytes;
  }
}

template <class Table>
void sweep_range(const Machine& chosen, const CodingTask& task, size_t start, size_t end,
                 Table* on_stack) {
  const bool is_far = bytes_touched(task) >= chosen.nontemporal_bytes;
  const size_t passes = count_passes(task);
  const size_t groups = count_groups(task, is_far);
  const Traffic traffic = is_far && groups == 1 ? Traffic::kNonTemporal : Traffic::kCached;
  const size_t turn = passes * groups == 1 ? end - start : kTurnBytes;
  Sweep sweep;
  sweep.task = &task;
  sweep.prefetches = gains_from_prefetch(chosen, task);
  for (; start < end; start += turn) {
    for (size_t group = 0; group < groups; ++group) {
      choose_inputs(group, groups, &sweep);
      for (size_t pass = 0; pass < passes; ++pass) {
        choose_pass(pass, chosen.coding->has_paired_form, on_stack, &sweep);
        sweep_stripes(chosen.coding->sweep, sweep, start, std::min(end, start + turn), traffic);
      }
    }
  }
}

// Not inlined, so that a task with a plan, whose caller may hold long lists, does not pay the
// stack.
template <class Table>
[[gnu::noinline]] void run_with_stack_tables(const Machine& chosen, const CodingTask& task,
                                             size_t start, size_t end) {
  Table on_stack[kMaxStackInputs * Pass::kMaxRows];
  sweep_range(chosen, task, start, end, on_stack);
}

template <class Table>
void run_with(const Machine& chosen, const CodingTask& task, size_t start, size_t end) {
  PlanTables::serves(task) ? sweep_range<Table>(chosen, task, start, end, nullptr)
                           : run_with_stack_tables<Table>(chosen, task, start, end);
}

}  // namespace

// With a bad setting there are no kernels, and no task will run on the CPU.
std::unique_ptr<const Plan::Tables> make_plan_tables(const Plan& plan, bool may_locate) {
  const CodingKernels* kernels = machine().coding;
  return lay_out_plan(plan, may_locate, kernels != nullptr && kernels->has_paired_form);
}

Status run_coding(const Machine& chosen, const CodingTask& task, size_t start, size_t end) {
  const auto sweep = [&] {
    chosen.uses_gfni ? run_with<BitMatrix>(chosen, task, start, end)
                     : run_with<NibbleTables>(chosen, task, start, end);
    return SHEAF_OK;
  };
  if (!task.writes() || task.stripes != 1 || end - start != task.bytes) return sweep();
  return multiply_if_short(task.matrix, task.list, task.outputs(), task.bytes,
                           task.effect == Effect::kAdd, sweep);
}

}  // namespace sheaf::cpu
