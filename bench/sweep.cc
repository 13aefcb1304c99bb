// On a GPU: the shipped kernels against CUB and NCCL, and against themselves in other shapes.
#include <memory>

#include "race.h"
#include "suites.h"
#include "summary.h"
#include "variants.h"

namespace sheaf::bench {
namespace {

constexpr unsigned kDataShards = 10;
constexpr unsigned kParityShards = 4;

void race_variant(benchmark::State& state, const Operands& operands, const Work& shipped,
                  const Variant& variant, const Block& block) {
  const std::vector<Work> contenders = {shipped, repeated([&] { variant.launch(block); })};
  check_same_result(operands, contenders);
  const double ratio = Race(state, operands.rig, contenders).speed_ratio(0, 1);
  state.counters["over_variant"] = ratio;
  const std::string backend = operands.rig.name();
  if (variant.kind == Variant::kPeerSum) {
    const bool is_aligned = operands.stride == operands.shape.bytes;
    record_ratio(backend + (is_aligned ? ": over " : ": unaligned over ") + variant.name,
                 operands.shape.name(), ratio);
  } else {
    record_shape(backend, variant.kind == Variant::kSum ? "ReduceShape" : "CodingShape",
                 variant.name, 1 / ratio);
  }
}

void race_sum(benchmark::State& state, Rig& rig, const Shape& shape, size_t gap,
              const Variant& variant) {
  const Operands operands(rig, shape, gap);
  race_variant(
      state, operands, operands.strided(), variant,
      {operands.first, operands.stride, shape.n_sources, shape.bytes, nullptr, rig.stream()});
}

// The last parity shard is where a reduction's destination would be.
void race_encode(benchmark::State& state, Rig& rig, size_t len, size_t gap,
                 const Variant& variant) {
  const Operands operands(rig, {SHEAF_UINT8, SHEAF_BXOR, kDataShards + kParityShards - 1, len},
                          gap);
  sheaf_code_t* code = nullptr;
  const uint8_t* rows = nullptr;
  must(sheaf_code_create(kDataShards, kParityShards, SHEAF_MATRIX_ISAL_CAUCHY, &code));
  const std::shared_ptr<sheaf_code_t> owner(code, sheaf_code_destroy);
  must(sheaf_code_describe(code, nullptr, nullptr, &rows));
  const sheaf_stripes_t stripe{operands.first, len, operands.stride, 1, 0};
  race_variant(state, operands,
               repeated([&] { must(sheaf_encode_strided(rig.executor(), code, &stripe)); }),
               variant, {operands.first, operands.stride, kDataShards, len, rows, rig.stream()});
}

void register_variant(Rig& rig, const Variant& variant, size_t bytes) {
  const auto add = [&](const std::string& cell, size_t gap, auto race, auto size) {
    register_race(
        std::string(variant.kind == Variant::kPeerSum ? "peers/" : "sweep/") + rig.name() + "/" +
            cell + "/" + variant.name + (gap != 0 ? "/unaligned" : ""),
        [=, &rig, &variant](benchmark::State& state) { race(state, rig, size, gap, variant); });
  };
  const auto add_sum = [&](size_t n_sources, size_t size, size_t gap) {
    const Shape shape{SHEAF_FLOAT32, SHEAF_SUM, n_sources, size};
    add(shape.name(), gap, race_sum, shape);
  };
  for (const size_t gap : {size_t{0}, sizeof(float)}) {
    if (variant.kind == Variant::kEncode) {
      add("10+4x" + size_name(bytes / 4), gap, race_encode, bytes / 4);
      continue;
    }
    for (const size_t n_sources : {2, 4}) {
      add_sum(n_sources, bytes, gap);
      if (variant.kind == Variant::kPeerSum && gap == 0) add_sum(n_sources, 1 << 20, 0);
    }
  }
}

}  // namespace

void register_sweep(Rig& rig, size_t bytes) {
  void* module =
      dlopen((std::string("variants_") + rig.name() + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
  for (const Variant& variant :
       *reinterpret_cast<ListVariants>(dlsym(module, kListVariantsName))()) {
    register_variant(rig, variant, bytes);
  }
}

}  // namespace sheaf::bench
