// Strided against contiguous sources, and both against a plain copy.
#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

void race_layouts(benchmark::State& state, Rig& rig, const Shape& shape) {
  // The larger goes first, so that the smaller fits in the same memory.
  const Operands gapped(rig, shape, kGap);
  const Operands packed(rig, shape, 0);
  enum { kListed, kPacked, kGapped, kCopy };
  const Race race(state, rig, {gapped.listed(), packed.strided(), gapped.strided(), packed.copy()});

  const auto speed = [&](size_t contender) {
    return shape.bytes_moved() / race.seconds(contender);
  };
  for (const auto& [name, contender] :
       {std::pair{"listed", kListed}, {"packed", kPacked}, {"gapped", kGapped}}) {
    state.counters[name + std::string("_B/s")] = speed(contender);
    state.counters[name + std::string("/copy")] = race.speed_ratio(contender, kCopy);
  }
  const std::string backend = rig.name();
  record_layouts(backend + "/" + shape.name(), speed(kListed), speed(kPacked), speed(kGapped),
                 speed(kCopy));
  record_ratio(backend + ": strided over listed, same buffers", shape.name(),
               race.speed_ratio(kGapped, kListed));
  record_ratio(backend + ": packed block over listed", shape.name(),
               race.speed_ratio(kPacked, kListed));
}

void race_copy(benchmark::State& state, Rig& rig, const Shape& shape, size_t gap,
               const std::string& measure) {
  const Operands operands(rig, shape, gap);
  const Race race(state, rig, {operands.listed(), operands.copy()});
  state.counters["B/s"] = shape.bytes_moved() / race.seconds(0);
  state.counters["share_of_copy"] = race.speed_ratio(0, 1);
  record_ratio(std::string(rig.name()) + ": " + measure + " over a copy", shape.name(),
               race.speed_ratio(0, 1));
}

void race_sheaf_copy(benchmark::State& state, Rig& rig, const Shape& shape) {
  const Operands at(rig, shape, kGap);
  const Race race(
      state, rig,
      {repeated([&] { must(sheaf_copy(rig.executor(), at.dst, at.first, shape.bytes)); }),
       repeated([&] { rig.copy(at.dst, at.first, shape.bytes); })});
  state.counters["share_of_copy"] = race.speed_ratio(0, 1);
  record_ratio(std::string(rig.name()) + ": sheaf_copy over a copy", size_name(shape.bytes),
               race.speed_ratio(0, 1));
}

}  // namespace

void register_layouts(Rig& rig) {
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT32, SHEAF_BFLOAT16, SHEAF_INT8, SHEAF_FLOAT64}) {
    for (const Shape& shape : reduce_grid(dtype, SHEAF_SUM)) {
      register_race(std::string("layouts/") + rig.name() + "/" + shape.name(),
                    [&rig, shape](benchmark::State& state) { race_layouts(state, rig, shape); });
    }
  }
}

void register_bandwidth(Rig& rig) {
  const size_t bytes = rig.is_gpu() ? 256 << 20 : 32 << 20;  // beyond the caches
  const auto add = [&rig](const std::string& measure, const Shape& shape, size_t gap) {
    register_race(
        measure + "/" + rig.name() + "/" + shape.name(),
        [=, &rig](benchmark::State& state) { race_copy(state, rig, shape, gap, measure); });
  };
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT32, SHEAF_BFLOAT16}) {
    for (size_t n_sources = 2; n_sources <= 8; ++n_sources) {
      const Shape shape{dtype, SHEAF_SUM, n_sources, bytes};
      add("aligned", shape, 0);
      add("unaligned", shape, sheaf_dtype_size(dtype));
    }
  }
  for (const size_t size : {size_t{32} << 10, size_t{1} << 20, size_t{4} << 20, bytes}) {
    register_race(std::string("copy/") + rig.name() + "/" + size_name(size),
                  [size, &rig](benchmark::State& state) {
                    race_sheaf_copy(state, rig, {SHEAF_UINT8, SHEAF_BOR, 1, size});
                  });
  }
  for (auto dtype = SHEAF_INT8; sheaf_dtype_name(dtype) != nullptr;
       dtype = static_cast<sheaf_dtype_t>(dtype + 1)) {
    for (const sheaf_op_t op : {SHEAF_SUM, SHEAF_PROD, SHEAF_MAX, SHEAF_AVG}) {
      if (sheaf_op_supported(dtype, op) != 0) add("types", {dtype, op, 3, bytes}, 0);
    }
  }
}

}  // namespace sheaf::bench
