// Exact totals on the CPU, against the loops that a program would otherwise run.
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "race.h"
#include "suites.h"
#include "summary.h"
#include "support/oracle.h"

namespace sheaf::bench {
namespace {

constexpr size_t kCached = 64 << 10;

struct BFloat16 {
  operator float() const {  // NOLINT(google-explicit-constructor)
    const uint32_t wide = uint32_t{bits} << 16;
    float value = 0;
    std::memcpy(&value, &wide, sizeof value);
    return value;
  }

  uint16_t bits;
};

// Normal values, or with `binades`, values whose exponents are spread evenly over so many.
uint8_t* filled(Rig& rig, sheaf_dtype_t dtype, size_t count, int binades) {
  const size_t size = sheaf_dtype_size(dtype);
  uint8_t* first = rig.reserve(count * size);
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> digits(1, 2);
  for (size_t i = 0; i < std::min(count, 4 * kCached); ++i) {
    double value = normal(random);
    if (binades != 0) {
      const int exponent = static_cast<int>(random() % binades) - binades / 2;
      value = std::copysign(std::ldexp(digits(random), exponent), value);
    }
    test::oracle::write(dtype, value, first + i * size);
  }
  for (size_t done = 4 * kCached; done < count; done *= 2)
    std::memcpy(first + done * size, first, std::min(done, count - done) * size);
  return first;
}

Work exact(sheaf_dtype_t dtype, const void* x, const void* y, size_t count, size_t rows = 1,
           size_t stride = 0) {
  return repeated([=] {
    sheaf_total_t total{};
    double sum = 0;
    must(sheaf_total_add_strided(nullptr, &total, x, y, rows, stride, count, dtype));
    must(sheaf_total_round(&total, SHEAF_FLOAT64, &sum));
    benchmark::DoNotOptimize(sum);
  });
}

template <class Sum, class Term>
Work ordered(size_t count, Term term) {
  return repeated([=] {
    Sum sum = 0;
    for (size_t i = 0; i < count; ++i) sum += term(i);
    const Sum result = sum;  // so that `sum` stays in a register
    benchmark::DoNotOptimize(result);
  });
}

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
double
vector_sum(const double* x, size_t count) {
  constexpr size_t kLanes = 32;
  double sums[kLanes] = {};
  for (size_t i = 0; i < count; i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += x[i + lane];
  }
  return std::accumulate(sums, sums + kLanes, 0.0);
}

void report(benchmark::State& state, const std::string& name, const Race& race) {
  state.counters["ratio"] = race.speed_ratio(0, 1);
  record_figure("exact total: " + name, race.speed_ratio(0, 1));
}

void add_sum(Rig& rig, size_t count, int binades) {
  const std::string name = size_name(count * sizeof(double)) +
                           (binades == 0 ? "" : "/" + std::to_string(binades) + "_binades");
  register_race("total/cpu/sum/" + name, [=, &rig](benchmark::State& state) {
    const auto* x = reinterpret_cast<const double*>(filled(rig, SHEAF_FLOAT64, count, binades));
    const Race race(state, rig,
                    {exact(SHEAF_FLOAT64, x, nullptr, count),
                     ordered<double>(count, [x](size_t i) { return x[i]; }),
                     repeated([=] { benchmark::DoNotOptimize(vector_sum(x, count)); })});
    report(state, name + ", over an ordered loop", race);
    if (count > kCached)
      record_figure("exact total: " + name + ", over a vector sum", race.speed_ratio(0, 2));
  });
}

// `Sum` is the type that an ordered loop would add in.
template <class T, class Sum>
void add_products(Rig& rig, const std::string& name, sheaf_dtype_t dtype, bool is_norm) {
  register_race("total/cpu/" + name, [=, &rig](benchmark::State& state) {
    const auto* x = reinterpret_cast<const T*>(filled(rig, dtype, 2 * kCached, 0));
    const T* y = is_norm ? x : x + kCached;
    const Work loop =
        is_norm ? ordered<Sum>(kCached, [x](size_t i) { return Sum{x[i]} * Sum{x[i]}; })
                : ordered<Sum>(kCached, [x, y](size_t i) { return Sum{x[i]} * Sum{y[i]}; });
    report(state, name + ", over an ordered loop",
           Race(state, rig, {exact(dtype, x, y, kCached), loop}));
  });
}

}  // namespace

void register_total(Rig& rig) {
  for (const size_t count : {kCached, size_t{32} << 20, size_t{320} << 20}) add_sum(rig, count, 0);
  for (const int binades : {60, 140, 300, 2000}) add_sum(rig, kCached, binades);
  add_products<double, double>(rig, "dot_product", SHEAF_FLOAT64, false);
  add_products<float, float>(rig, "float32_norm", SHEAF_FLOAT32, true);
  add_products<BFloat16, float>(rig, "bfloat16_norm", SHEAF_BFLOAT16, true);
  register_race("total/cpu/rows", [&rig](benchmark::State& state) {
    const uint8_t* x = filled(rig, SHEAF_FLOAT64, 2 * kCached, 0) + sizeof(double);
    const Work rows = exact(SHEAF_FLOAT64, x, nullptr, 1024, kCached / 1024, 1026 * sizeof(double));
    report(state, "rows of 1 Ki, over contiguous",
           Race(state, rig, {rows, exact(SHEAF_FLOAT64, x, nullptr, kCached)}));
  });
  register_race("total/cpu/short", [&rig](benchmark::State& state) {
    const Race race(state, rig,
                    {exact(SHEAF_FLOAT64, filled(rig, SHEAF_FLOAT64, 100, 0), nullptr, 100)});
    record_figure("exact total: ns for 100 elements, from empty to rounded", 1e9 * race.seconds(0));
  });
}

}  // namespace sheaf::bench
