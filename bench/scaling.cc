// Whether the time for a byte stays level as a task grows, or its sources share cache sets.
#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

void race_per_byte(benchmark::State& state, Rig& rig, const std::string& measure, const Shape& hard,
                   size_t gap, const Shape& easy) {
  rig.reserve((hard.n_sources + 1) * (hard.bytes + kGap));  // so that both lie in the same memory
  const Operands baseline(rig, easy, kGap);
  const Operands operands(rig, hard, gap);
  const Race race(state, rig, {operands.strided(), baseline.strided()});
  const double ratio = race.speed_ratio(0, 1) * hard.bytes_moved() / easy.bytes_moved();
  state.counters["per_byte"] = ratio;
  record_ratio("cpu: speed per byte with " + measure, hard.name(), ratio);
}

}  // namespace

void register_scaling(Rig& rig) {
  const auto add = [&rig](const std::string& measure, const Shape& hard, size_t gap,
                          const Shape& easy) {
    register_race("scaling/cpu/" + measure + "/" + hard.name(), [=, &rig](benchmark::State& state) {
      race_per_byte(state, rig, measure, hard, gap, easy);
    });
  };
  const auto sum = [](size_t n_sources, size_t bytes) {
    return Shape{SHEAF_FLOAT32, SHEAF_SUM, n_sources, bytes};
  };
  for (const size_t n : {2, 4}) {
    add("ten times the size", sum(n, 320 << 20), kGap, sum(n, 32 << 20));
    add("ten times the sources", sum(10 * n, 32 << 20), kGap, sum(n, 32 << 20));
  }
  for (const Shape& shape : reduce_grid(SHEAF_FLOAT32, SHEAF_SUM))
    add("page-aligned strides", shape, 0, shape);
}

}  // namespace sheaf::bench
