// The fused sum around the least normal float, where the CPU has kernels of its own.
#include <array>
#include <cfloat>
#include <cmath>
#include <random>

#include "support/place.h"

namespace sheaf::test {
namespace {

std::vector<float> normal_values(Random& random, size_t count, double deviation) {
  std::normal_distribution<double> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(normal(random));
  return values;
}

TEST_P(OnPlace, SumOfTinyValues) {
  constexpr uint32_t kDivisors[] = {0, 0, 2, 3, 6, 7, 64, 1000, (1 << 24) - 1, UINT32_MAX};
  constexpr float kWeights[] = {0.3F, -0.5F, 1.5F, -0.0F, 1e-3F, -777.7F, 1e-30F, 1e30F};
  const std::vector<sheaf_format_t> formats = oracle::all_formats();
  Random random = seeded_random();
  const auto one_of = [&](const auto& all) { return all[between(random, 0, std::size(all) - 1)]; };
  for (int round = 0; round < 120; ++round) {
    SumTrial trial(between(random, 20, round % 10 == 0 ? 6000 : 500));
    const double deviation = std::ldexp(1, static_cast<int>(between(random, 0, 32)) - 142);
    const sheaf_format_t usual = one_of(formats);
    for (size_t n = between(random, 2, 10); n > 0; --n) {
      std::vector<float> values = normal_values(random, trial.count, deviation);
      if (between(random, 0, 15) == 0)
        values.back() = one_of(std::array{1.0F, -500.0F, 7e4F, 0x1p56F, 0x1p64F, FLT_MAX, NAN});
      trial.add_source(values, round % 2 == 0 ? usual : one_of(formats));
    }
    if (round % 3 == 0) {
      trial.addend = trial.inputs.back();
      trial.inputs.pop_back();
    }
    while (round % 4 < 2 && trial.weights.size() < trial.inputs.size())
      trial.weights.push_back(one_of(kWeights));
    trial.divisor = one_of(kDivisors);
    trial.order = one_of(std::array{SHEAF_ORDER_LEFT_TO_RIGHT, SHEAF_ORDER_TREE});
    trial.scale_rule = one_of(std::array{SHEAF_SCALE_ROUND_UP, SHEAF_SCALE_FLOOR});
    trial.add_every_output();
    trial.add_flag();
    ASSERT_TRUE(agrees(trial)) << "round " << round;
  }
}

// Just below the least normal, a float's own rounding leaves half of all results on a tie.
TEST_P(OnPlace, SumRoundsOnceToASubnormal) {
  for (const uint32_t divisor : {1, 3, 5, 6, 10, 4097}) {
    SumTrial trial(1024);
    std::vector<float> values(trial.count);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] =
          static_cast<float>((1 - 0x1p-23 * (i * i - 9.0)) * FLT_MIN * std::max(divisor, 3U));
    trial.add_source(values);
    trial.divisor = divisor;
    if (divisor == 1) trial.weights = {1.0F / 3};
    trial.add_every_output();
    ASSERT_TRUE(agrees(trial));
  }
}

#if defined(__x86_64__)
// The processor raises this flag for each subnormal operand, and those are what make it slow.
TEST_P(OnPlace, SumOfTinyValuesComputesWithNoSubnormal) {
  constexpr unsigned kSubnormalOperand = 2;
  const char* isa = nullptr;
  ASSERT_EQ(sheaf_cpu_isa(&isa), SHEAF_OK);
  if (std::string(isa).rfind("avx", 0) != 0) GTEST_SKIP() << "it needs AVX2";
  Random random = seeded_random();
  for (const sheaf_format_t format : oracle::all_formats()) {
    for (const double deviation : {1e-36, 1e-38}) {
      SumTrial trial(5000);
      for (int j = 0; j < 4; ++j)
        trial.add_source(normal_values(random, trial.count, deviation), format);
      trial.add_every_output();
      // To store a bfloat16 takes a comparison, which raises the flag but is not slow.
      trial.outputs.erase(trial.outputs.begin() + SHEAF_FORMAT_BFLOAT16);
      trial.weights = {0.3F, 1, -2, 0.01F};
      trial.divisor = 3;
      __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~kSubnormalOperand);
      ASSERT_EQ(trial.post(nullptr, trial.image.data()), SHEAF_OK);
      EXPECT_EQ(__builtin_ia32_stmxcsr() & kSubnormalOperand, 0) << sheaf_format_name(format);
    }
  }
}
#endif

}  // namespace
}  // namespace sheaf::test
