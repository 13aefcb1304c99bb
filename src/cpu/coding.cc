#include "cpu/coding.h"

#include "cpu/machine.h"

namespace sheaf::cpu {
namespace {

// With several passes, they take turns on so much input that it stays in the second-level cache.
constexpr size_t kInputBytesPerTurn = 128 << 10;
constexpr size_t kTurnAlignment = 1024;

Sweep make_sweep(const Coding& task, size_t pass, size_t stripe) {
  Sweep sweep{&task, task.pass(pass), false, {}, {}, nullptr};
  uint8_t* rows = sweep.pass.rows;
  const auto is_ones = [&](uint8_t row) { return task.plan->is_ones[row] != 0; };
  if (task.effect != Effect::kLocate) {
    uint8_t* ones = std::find_if(rows, rows + sweep.pass.n_rows, is_ones);
    if (ones != rows + sweep.pass.n_rows) std::swap(*ones, rows[0]);
  }
  sweep.starts_with_ones = is_ones(rows[0]);
  for (size_t i = 0; i < sweep.pass.n_rows; ++i) {
    sweep.row_starts[i] = task.row_start(rows[i]);
    sweep.outputs[i] = task.output(rows[i]);
  }
  if (!task.writes()) sweep.verdict = task.verdicts + stripe;
  return sweep;
}

}  // namespace

void begin_coding(const Coding& task) {
  if (!task.writes()) std::fill_n(task.verdicts, task.stripes, SHEAF_VERDICT_INTACT);
}

void run_coding(const Coding& task, size_t start, size_t end) {
  const Machine& chosen = machine();
  const size_t touched = task.stripes * task.bytes * (task.n_inputs + task.n_outputs());
  const Traffic traffic = touched < chosen.streaming_bytes ? Traffic::kCached : Traffic::kStreamed;
  const size_t passes = task.n_passes();
  const size_t turn =
      passes == 1 ? task.bytes
                  : (kInputBytesPerTurn / task.n_inputs / kTurnAlignment + 1) * kTurnAlignment;

  while (start < end) {
    const size_t stripe = task.stripes == 1 ? 0 : start / task.bytes;
    const size_t within = start - stripe * task.bytes;
    const size_t bytes = std::min({turn, task.bytes - within, end - start});
    const size_t offset = stripe * task.stripe_stride + within;
    for (size_t pass = 0; pass < passes; ++pass) {
      chosen.coding(make_sweep(task, pass, stripe), offset, offset + bytes, traffic);
    }
    start += bytes;
  }
}

}  // namespace sheaf::cpu
