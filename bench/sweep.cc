// On a GPU: the shipped kernels against CUB and NCCL, and against themselves in other shapes.
#include <cmath>
#include <memory>

#include "race.h"
#include "suites.h"
#include "summary.h"
#include "support/oracle.h"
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

// Each contender's result is where a reduction's destination would be.
void race_total(benchmark::State& state, Rig& rig, const Shape& shape, const Variant& variant) {
  const Operands operands(rig, shape, 0);
  sheaf_executor_t* ex = rig.executor();
  auto* on_device = reinterpret_cast<sheaf_total_t*>(operands.dst);
  const Block block{operands.first,
                    operands.stride,
                    1,
                    shape.bytes,
                    nullptr,
                    rig.stream(),
                    sheaf_dtype_size(shape.dtype)};
  const Work ours = repeated([&] {
    must(sheaf_total_add(ex, on_device, operands.first, nullptr, shape.count(), shape.dtype));
  });
  const Work theirs = repeated([&] { variant.launch(block); });

  // Its sum is not exact, but a peer that did other work would be far off.
  sheaf_total_t total{};
  uint8_t rounded[sizeof(double)];
  double exact = 0;
  must(sheaf_mem_copy(ex, on_device, &total, sizeof total));
  ours(1);
  must(sheaf_mem_copy(ex, &total, on_device, sizeof total));
  must(sheaf_total_round(&total, SHEAF_FLOAT64, &exact));
  theirs(1);
  must(sheaf_mem_copy(ex, rounded, on_device, sizeof rounded));
  const double tolerance = 1e-3 * std::abs(exact) + 1e-6 * static_cast<double>(shape.count());
  if (!(std::abs(test::oracle::read(shape.dtype, rounded) - exact) <= tolerance))
    throw std::runtime_error("the contenders' results differ");

  const double ratio = Race(state, rig, {ours, theirs}).speed_ratio(0, 1);
  state.counters["over_variant"] = ratio;
  record_ratio(rig.name() + (": an exact total over " + variant.name), shape.name(), ratio);
}

void register_totals(Rig& rig, const Variant& variant, size_t bytes) {
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT64, SHEAF_FLOAT32}) {
    for (const size_t size : {bytes, bytes / 16}) {
      const Shape shape{dtype, SHEAF_SUM, 1, std::max<size_t>(size, 4 << 20)};
      register_race(
          std::string("peers/") + rig.name() + "/total/" + shape.name() + "/" + variant.name,
          [=, &rig, &variant](benchmark::State& state) { race_total(state, rig, shape, variant); });
    }
  }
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
    (variant.kind == Variant::kPeerTotal ? register_totals : register_variant)(rig, variant, bytes);
  }
}

}  // namespace sheaf::bench
