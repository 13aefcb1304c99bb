// Sheaf against UCC's own execution components, on the same buffers.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstring>

#include "race.h"
#include "stock_ucc.h"
#include "suites.h"
#include "summary.h"
#include "support/oracle.h"

namespace sheaf::bench {
namespace {

// A peer that does no work, or other work, would make any ratio meaningless.
void check_same_result(const Operands& operands, const std::vector<Work>& contenders) {
  namespace oracle = test::oracle;
  sheaf_executor_t* ex = operands.rig.executor();
  const size_t bytes = std::min<size_t>(operands.shape.bytes, 1 << 16);
  uint8_t* end = operands.dst + operands.shape.bytes - bytes;
  std::vector<std::vector<uint8_t>> results;
  for (const Work& work : contenders) {
    std::vector<uint8_t>& result = results.emplace_back(bytes, 0x55);
    must(sheaf_mem_copy(ex, end, result.data(), bytes));
    work(1);
    must(sheaf_mem_copy(ex, result.data(), end, bytes));
  }
  // UCC truncates narrow floats or rounds them at each step, and its compiler may fuse products.
  const sheaf_dtype_t part = oracle::part_of(operands.shape.dtype);
  const bool is_narrow = !oracle::is_integer(part) && oracle::size_of(part) == 2;
  const double allowed = is_narrow ? 1.0 / 64 : part != operands.shape.dtype ? 1e-4 : 0;
  for (size_t at = 0; at < bytes; at += oracle::size_of(part)) {
    const double ours = oracle::read(part, &results[0][at]);
    if (std::abs(oracle::read(part, &results[1][at]) - ours) <= allowed * (std::abs(ours) + 1))
      continue;
    throw std::runtime_error("UCC's result differs at byte " + std::to_string(at));
  }
}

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
