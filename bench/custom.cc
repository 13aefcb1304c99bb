// A user's operator against the built-in one, and what tracing costs while it is off.
#include "race.h"
#include "suites.h"
#include "summary.h"
#include "support/operators.h"

namespace sheaf::bench {
namespace {

using Reduce = decltype(&sheaf_reduce_strided);

Work through(Reduce reduce, const Operands& operands, sheaf_dtype_t dtype, sheaf_op_t op) {
  return repeated([=, ex = operands.rig.executor(), count = operands.shape.count()] {
    must(reduce(ex, operands.dst, operands.first, operands.first + operands.stride,
                operands.shape.n_sources - 1, operands.stride, count, dtype, op, 1));
  });
}

void race_custom(benchmark::State& state, Rig& rig, const Shape& shape) {
  sheaf_op_params_t params{};
  params.name = "a user's sum";
  if (rig.is_gpu()) {
    test::load_driver(rig.name()).add_kernels(test::kFloatSum, &params);
  } else {
    add_kernels<test::FloatSum>(&params);
  }
  sheaf_op_t op{};
  must(sheaf_op_register(&params, &op));
  const Operands operands(rig, shape, rig.is_gpu() ? 0 : kGap);
  const Race race(state, rig,
                  {through(sheaf_reduce_strided, operands, SHEAF_CUSTOM, op), operands.strided()});
  must(sheaf_op_release(op));
  state.counters["over_built_in"] = race.speed_ratio(0, 1);
  record_ratio(std::string(rig.name()) + ": a user's sum over the built-in", shape.name(),
               race.speed_ratio(0, 1));
}

void race_untraced(benchmark::State& state, Rig& rig, const Shape& shape, Reduce untraced) {
  const Operands operands(rig, shape, kGap);
  const Race race(state, rig,
                  {through(sheaf_reduce_strided, operands, shape.dtype, shape.op),
                   through(untraced, operands, shape.dtype, shape.op)});
  state.counters["over_untraced"] = race.speed_ratio(0, 1);
  record_ratio("cpu: tracing off over tracing left out", shape.name(), race.speed_ratio(0, 1));
}

}  // namespace

void register_custom(Rig& rig) {
  void* untraced = rig.is_gpu() ? nullptr : dlopen("untraced.so", RTLD_NOW | RTLD_LOCAL);
  for (const size_t n_sources : {2, 4, 8, 16}) {
    const Shape large{SHEAF_FLOAT32, SHEAF_SUM, n_sources, 1 << 20};
    register_race(std::string("custom/") + rig.name() + "/" + large.name(),
                  [&rig, large](benchmark::State& state) { race_custom(state, rig, large); });
    if (untraced == nullptr) continue;
    const Shape small{SHEAF_FLOAT32, SHEAF_SUM, n_sources, 4 << 10};
    const auto reduce = reinterpret_cast<Reduce>(dlsym(untraced, "sheaf_reduce_strided"));
    register_race("tracing/cpu/" + small.name(),
                  [=, &rig](benchmark::State& state) { race_untraced(state, rig, small, reduce); });
  }
}

}  // namespace sheaf::bench
