// Sheaf against UCC's own execution components, on the same buffers.
#include <benchmark/benchmark.h>

#include "race.h"
#include "stock_ucc.h"
#include "suites.h"
#include "summary.h"
#include "support/oracle.h"

namespace sheaf::bench {
namespace {

// With `through_component`, our side too goes through UCC's interface.
void register_race_with_stock(Rig& rig, const std::string& group, const std::string& measure,
                              const Shape& shape, bool through_component = false) {
  const std::string name = rig.name();
  register_race(group + "/" + name + "/" + shape.name(), [=, &rig](benchmark::State& state) {
    const Operands operands(rig, shape, rig.is_gpu() ? 0 : kGap);
    const UccExecutor stock(name);
    const UccExecutor ours(through_component ? "sheaf_" + name : name);
    const std::vector<Work> contenders = {
        through_component ? ours.work(operands) : operands.strided(), stock.work(operands)};
    check_same_result(operands, contenders);
    const Race race(state, rig, contenders);
    state.counters["sheaf_B/s"] = shape.bytes_moved() / race.seconds(0);
    state.counters["ucc_B/s"] = shape.bytes_moved() / race.seconds(1);
    state.counters["over_ucc"] = race.speed_ratio(0, 1);
    record_ratio(name + ": " + measure + " over UCC", shape.name(), race.speed_ratio(0, 1));
  });
}

std::string pair_name(sheaf_dtype_t dtype, sheaf_op_t op) {
  return std::string(sheaf_dtype_name(dtype)) + " " + sheaf_op_name(op);
}

void register_on_cpu(Rig& rig) {
  for (const auto& [dtype, op] : {std::pair{SHEAF_FLOAT32, SHEAF_SUM},
                                  {SHEAF_BFLOAT16, SHEAF_SUM},
                                  {SHEAF_FLOAT64, SHEAF_MAX},
                                  {SHEAF_INT16, SHEAF_PROD}}) {
    for (const Shape& shape : reduce_grid(dtype, op)) {
      register_race_with_stock(rig, "ucc", pair_name(dtype, op), shape);
    }
  }
  for (const sheaf_dtype_t dtype : test::oracle::all_types()) {
    // UCC has no fp8, and on the CPU no float16. Its average is a sum.
    if (dtype >= SHEAF_FLOAT8_E4M3 && dtype <= SHEAF_FLOAT16) continue;
    for (const sheaf_op_t op : test::oracle::operators_for(dtype)) {
      if (op != SHEAF_AVG)
        register_race_with_stock(rig, "pairs", "every type and operator", {dtype, op, 4, 32 << 10});
    }
  }
  if (find_component("sheaf_cpu") == nullptr) return;
  for (const size_t n_sources : {2, 4}) {
    register_race_with_stock(rig, "component", "64-byte tasks of our component,",
                             {SHEAF_FLOAT32, SHEAF_SUM, n_sources, 64}, true);
  }
}

void register_on_gpu(Rig& rig) {
  if (find_component(rig.name()) == nullptr || find_component("sheaf_cuda") == nullptr) return;
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT32, SHEAF_FLOAT16}) {
    for (const size_t n_sources : {2, 4, 8}) {
      register_race_with_stock(rig, "component", pair_name(dtype, SHEAF_SUM) + " of our component,",
                               {dtype, SHEAF_SUM, n_sources, 256 << 20}, true);
    }
  }
}

}  // namespace

void register_ucc(Rig& rig) {
  try {
    const std::string version = start_ucc();
    if (!rig.is_gpu()) benchmark::AddCustomContext("ucc", version);
  } catch (const std::runtime_error& error) {
    if (!rig.is_gpu()) benchmark::AddCustomContext("ucc", error.what());
    return;
  }
  return rig.is_gpu() ? register_on_gpu(rig) : register_on_cpu(rig);
}

}  // namespace sheaf::bench
