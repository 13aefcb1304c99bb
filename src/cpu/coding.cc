#include "cpu/coding.h"

#include <climits>

#include "cpu/machine.h"
#include "cpu/multipliers.h"
#include "cpu/scratch.h"

namespace sheaf::cpu {
namespace {

// Several sweeps take turns on so much of each shard that what they share stays in the caches.
constexpr size_t kTurnBytes = 16 << 10;

// From memory, many more streams than this at once run at a third of the speed.
constexpr size_t kMostStreams = 16;
constexpr size_t kStreamsPerGroup = 8;

// A sweep's tables lie on the stack up to this size, which is that of 24 inputs without GFNI.
constexpr size_t kMostTableBytesOnStack = 3 << 10;
static_assert(SHEAF_MAX_SHARDS * Pass::kMostRows * sizeof(NibbleTables) <= Scratch::kBytes);

size_t bytes_touched(const CodingTask& task) { return task.stripes * task.bytes * task.list_size; }

// Prefetch pays when shards come from memory, or from the last-level cache with many streams.
// Elsewhere it costs 4%.
bool gains_from_prefetch(const CodingTask& task) {
  const bool is_wide = task.list_size > 10;
  return bytes_touched(task) >=
         std::min<size_t>(machine().nontemporal_bytes, is_wide ? 1 << 20 : SIZE_MAX);
}

// This may put the pass's rows in another order, except to locate, where the first two must stay.
RowForm choose_form(const CodingTask& task, Pass* pass) {
  const Plan& plan = *task.plan;
  if (task.effect == Effect::kLocate) return RowForm::kAny;
  uint8_t* const end = pass->rows + pass->n_rows;
  uint8_t* ones =
      std::find_if(pass->rows, end, [&](uint8_t row) { return plan.is_ones[row] != 0; });
  if (ones != end) {
    std::swap(*ones, pass->rows[0]);
    return RowForm::kFirstOnes;
  }
  if (plan.paired_rows.empty() || task.column_step == 0) return RowForm::kAny;
  for (size_t i = 0; i < pass->n_rows; ++i) pass->rows[i] = plan.paired_rows[i];
  return RowForm::kPaired;
}

Sweep make_sweep(const CodingTask& task, size_t pass) {
  Sweep sweep;
  sweep.task = &task;
  sweep.effect = task.effect;
  sweep.first_input = 0;
  sweep.end_input = task.n_inputs;
  sweep.pass = pass_of(task, pass);
  sweep.prefetches = gains_from_prefetch(task);
  sweep.form = choose_form(task, &sweep.pass);
  for (size_t i = 0; i < sweep.pass.n_rows; ++i) {
    const size_t row = sweep.pass.rows[i];
    sweep.row_starts[i] =
        row_start(task, sweep.form == RowForm::kPaired ? task.n_outputs() + i : row);
    sweep.outputs[i] = task.output(row);
  }
  return sweep;
}

// The outputs carry the sums from one group of inputs to the next.
void narrow_to_group(size_t group, size_t groups, Sweep* sweep) {
  const auto even_start = [&](size_t of) { return sweep->inputs() * of / groups / 2 * 2; };
  sweep->first_input = even_start(group);
  if (group + 1 < groups) sweep->end_input = even_start(group + 1);
  if (group > 0) sweep->effect = Effect::kAdd;
}

// The kernel then finds each table at a fixed distance from the last, and looks up no coefficient.
template <class Table>
void lay_out_tables(Sweep* sweep, Table* tables) {
  const CodingTask& task = *sweep->task;
  const size_t rows = sweep->pass.n_rows;
  const size_t step = task.column_step;
  for (size_t row = 0; row < rows; ++row) {
    const uint8_t* coefficient =
        &task.plan->coefficients[sweep->row_starts[row] + sweep->first_input * step];
    Table* table = tables + row;
    for (size_t left = sweep->end_input - sweep->first_input; left != 0;
         --left, coefficient += step, table += rows) {
      *table = kTables<Table>[*coefficient];
    }
  }
  sweep->tables = tables;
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

// `tables` has room for those of one sweep.
template <class Table>
void run_sweeps(const Machine& chosen, const CodingTask& task, size_t start, size_t end,
                Table* tables) {
  const bool is_far = bytes_touched(task) >= chosen.nontemporal_bytes;
  const size_t passes = count_passes(task);
  const bool in_groups = is_far && task.writes() && task.n_inputs > kMostStreams;
  const size_t groups = in_groups ? (task.n_inputs + kStreamsPerGroup - 1) / kStreamsPerGroup : 1;
  const Traffic traffic = is_far && !in_groups ? Traffic::kNonTemporal : Traffic::kCached;
  const size_t turn = passes * groups == 1 ? end - start : kTurnBytes;
  for (; start < end; start += turn) {
    for (size_t group = 0; group < groups; ++group) {
      for (size_t pass = 0; pass < passes; ++pass) {
        Sweep sweep = make_sweep(task, pass);
        if (in_groups) narrow_to_group(group, groups, &sweep);
        lay_out_tables(&sweep, tables);
        sweep_stripes(chosen.coding, sweep, start, std::min(end, start + turn), traffic);
      }
    }
  }
}

template <class Table>
void run_with(const Machine& chosen, const CodingTask& task, size_t start, size_t end) {
  const size_t bytes = task.n_inputs * std::min(task.n_outputs(), Pass::kMostRows) * sizeof(Table);
  if (bytes <= kMostTableBytesOnStack) {
    void* tables = __builtin_alloca_with_align(bytes, 64 * CHAR_BIT);
    return run_sweeps(chosen, task, start, end, static_cast<Table*>(tables));
  }
  const Scratch scratch(Scratch::Wait{});
  run_sweeps(chosen, task, start, end, static_cast<Table*>(scratch.get()));
}

}  // namespace

void begin_coding(const CodingTask& task) {
  if (!task.writes()) std::fill_n(task.verdicts, task.stripes, SHEAF_VERDICT_INTACT);
}

void run_coding(const CodingTask& task, size_t start, size_t end) {
  const Machine& chosen = machine();
  chosen.uses_gfni ? run_with<BitMatrix>(chosen, task, start, end)
                   : run_with<NibbleTables>(chosen, task, start, end);
}

}  // namespace sheaf::cpu
