// On a GPU: the shipped kernel against CUB, and against itself in other shapes.
#include "race.h"
#include "suites.h"
#include "summary.h"
#include "variants.h"

namespace sheaf::bench {
namespace {

void race_variant(benchmark::State& state, Rig& rig, const Shape& shape, size_t gap,
                  const Variant& variant) {
  const Operands operands(rig, shape, gap);
  const Sum sum{reinterpret_cast<float*>(operands.dst),
                reinterpret_cast<float*>(operands.first),
                operands.stride / sizeof(float),
                shape.n_sources,
                shape.count(),
                rig.stream()};
  const std::vector<Work> contenders = {operands.strided(), repeated([&] { variant.launch(sum); })};
  check_same_result(operands, contenders);
  const Race race(state, rig, contenders);
  state.counters["over_variant"] = race.speed_ratio(0, 1);
  record_ratio(
      std::string(rig.name()) + (gap != 0 ? ": unaligned over " : ": over ") + variant.name,
      shape.name(), race.speed_ratio(0, 1));
}

}  // namespace

void register_sweep(Rig& rig) {
  void* module =
      dlopen((std::string("variants_") + rig.name() + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return;
  for (const Variant& variant :
       *reinterpret_cast<ListVariants>(dlsym(module, kListVariantsName))()) {
    const auto add = [&](size_t n_sources, size_t bytes, size_t gap) {
      const Shape shape{SHEAF_FLOAT32, SHEAF_SUM, n_sources, bytes};
      register_race(std::string(variant.is_peer ? "cub/" : "sweep/") + rig.name() + "/" +
                        shape.name() + "/" + variant.name + (gap != 0 ? "/unaligned" : ""),
                    [=, &rig, &variant](benchmark::State& state) {
                      race_variant(state, rig, shape, gap, variant);
                    });
    };
    for (const size_t n_sources : {2, 4}) {
      add(n_sources, 256 << 20, 0);
      if (!variant.is_peer) continue;
      add(n_sources, 1 << 20, 0);
      add(n_sources, 256 << 20, sizeof(float));
    }
  }
}

}  // namespace sheaf::bench
