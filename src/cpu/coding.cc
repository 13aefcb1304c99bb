#include "cpu/coding.h"

#include "cpu/machine.h"

namespace sheaf::cpu {
namespace {

// Several sweeps take turns on so much of each shard that what they share stays in the caches.
constexpr size_t kTurnBytes = 16 << 10;

// From memory, many more streams than this at once run at a third of the speed.
constexpr size_t kMostStreams = 16;
constexpr size_t kStreamsPerGroup = 8;

size_t bytes_touched(const Coding& task) {
  return task.stripes * task.bytes * (task.n_inputs + task.n_outputs());
}

// It does from memory, and from the last-level cache if there are many streams. Else it costs 4%.
bool gains_from_prefetch(const Coding& task) {
  const bool is_wide = task.n_inputs + task.n_outputs() > 10;
  return bytes_touched(task) >=
         std::min<size_t>(machine().streaming_bytes, is_wide ? 1 << 20 : SIZE_MAX);
}

// May put the rows in another order. To locate, the first two must stay.
RowForm choose_form(const Coding& task, Pass* pass) {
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

Sweep make_sweep(const Coding& task, size_t pass, size_t stripe) {
  Sweep sweep;
  sweep.task = &task;
  sweep.effect = task.effect;
  sweep.first_input = 0;
  sweep.end_input = task.n_inputs;
  sweep.pass = task.pass(pass);
  sweep.prefetches = gains_from_prefetch(task);
  sweep.form = choose_form(task, &sweep.pass);
  for (size_t i = 0; i < sweep.pass.n_rows; ++i) {
    const size_t row = sweep.pass.rows[i];
    sweep.row_starts[i] =
        task.row_start(sweep.form == RowForm::kPaired ? task.n_outputs() + i : row);
    sweep.outputs[i] = task.output(row);
  }
  sweep.verdict = task.writes() ? nullptr : task.verdicts + stripe;
  return sweep;
}

// The outputs carry the sums from one group of inputs to the next.
void narrow_to_group(size_t group, size_t groups, Sweep* sweep) {
  const auto even_start = [&](size_t of) { return sweep->inputs() * of / groups / 2 * 2; };
  sweep->first_input = even_start(group);
  if (group + 1 < groups) sweep->end_input = even_start(group + 1);
  if (group > 0) sweep->effect = Effect::kAdd;
}

}  // namespace

void begin_coding(const Coding& task) {
  if (!task.writes()) std::fill_n(task.verdicts, task.stripes, SHEAF_VERDICT_INTACT);
}

void run_coding(const Coding& task, size_t start, size_t end) {
  const Machine& chosen = machine();
  const Traffic traffic =
      bytes_touched(task) < chosen.streaming_bytes ? Traffic::kCached : Traffic::kStreamed;
  const size_t passes = task.n_passes();
  const bool in_groups =
      traffic == Traffic::kStreamed && task.writes() && task.n_inputs > kMostStreams;
  const size_t groups = in_groups ? (task.n_inputs + kStreamsPerGroup - 1) / kStreamsPerGroup : 1;
  const size_t turn = passes * groups == 1 ? task.bytes : kTurnBytes;

  while (start < end) {
    const size_t stripe = task.stripes == 1 ? 0 : start / task.bytes;
    const size_t within = start - stripe * task.bytes;
    const size_t bytes = std::min({turn, task.bytes - within, end - start});
    const size_t offset = stripe * task.stripe_stride + within;
    for (size_t group = 0; group < groups; ++group) {
      for (size_t pass = 0; pass < passes; ++pass) {
        Sweep sweep = make_sweep(task, pass, stripe);
        if (in_groups) narrow_to_group(group, groups, &sweep);
        chosen.coding(sweep, offset, offset + bytes, in_groups ? Traffic::kCached : traffic);
      }
    }
    start += bytes;
  }
}

}  // namespace sheaf::cpu
