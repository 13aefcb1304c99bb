// Seeded and exhaustive comparisons with the oracle.
#include <cfenv>
#include <cstring>

#include "config.h"
#include "support/oracle.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

template <class T>
T one_of(Random& random, const std::vector<T>& choices) {
  return choices[random() % choices.size()];
}

double random_alpha(Random& random, sheaf_dtype_t dtype, sheaf_op_t op) {
  if (!oracle::is_integer(dtype)) {
    return one_of<double>(random, {0.5, -3, 1.0 / 3, 0.1, 1e-40, 1e300, 0,
                                   static_cast<double>(random() >> 11) * 0x1p-52});
  }
  if (op != SHEAF_SUM && op != SHEAF_AVG) return 1;
  const size_t largest = size_t{1} << between(random, 1, 32);
  return 1.0 / static_cast<double>(between(random, 1, largest));
}

// Points the destination at a source, or sources at each other.
void alias(Random& random, Trial* trial) {
  std::vector<size_t>& sources = trial->sources;
  const size_t unit = oracle::size_of(oracle::part_of(trial->dtype));
  switch (random() % 5) {
    case 0:
      trial->dst = one_of(random, sources);
      break;
    case 1:  // a stride of 0, which the destination may share
      std::fill(sources.begin() + 1, sources.end(), sources.back());
      if (random() % 2 == 0) trial->dst = sources.back();
      break;
    case 2:  // sources that overlap
      for (size_t j = 1; j < sources.size(); ++j) sources[j] = sources[0] + j * unit;
      break;
    default:
      break;
  }
}

Trial random_trial(Random& random, size_t n_sources, size_t max_bytes) {
  const sheaf_dtype_t dtype = one_of(random, oracle::all_types());
  const sheaf_op_t op = one_of(random, oracle::operators_for(dtype));
  Trial trial(dtype, op, n_sources, between(random, 1, max_bytes / oracle::size_of(dtype)),
              kLayouts[random() % 2]);
  if (random() % 2 == 0) trial.alpha = random_alpha(random, dtype, op);
  if (random() % 4 != 0) trial.skew(random);
  alias(random, &trial);
  trial.fill(random);
  return trial;
}

// On a GPU this launches every kernel, so one that needs too many registers would fail here.
TEST_P(OnPlace, EveryKernel) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    for (const sheaf_op_t op : oracle::operators_for(dtype)) {
      const size_t count = 3600 / oracle::size_of(dtype);
      for (const Layout layout : kLayouts) {
        for (const size_t n_sources : {1, 2, 3, 6}) {
          Trial trial(dtype, op, n_sources, count, layout);
          ASSERT_TRUE(agrees(trial.fill(random)));
          trial.alpha = random_alpha(random, dtype, op);
          ASSERT_TRUE(agrees(trial.skew(random).fill(random)));
        }
      }
      Trial long_list(dtype, op, SHEAF_SOURCES_BY_VALUE + 1, count / 2, Layout::kListed);
      ASSERT_TRUE(agrees(long_list.skew(random).fill(random)));
    }
  }
}

TEST_P(OnPlace, RandomTrials) {
  Random random = seeded_random();
  for (int i = 0; i < 3000; ++i) {
    const size_t max_bytes = size_t{1} << between(random, 4, 14);
    ASSERT_TRUE(agrees(random_trial(random, between(random, 1, 11), max_bytes))) << "trial " << i;
  }
}

TEST_P(OnPlace, EveryLengthAroundAStep) {
  Random random = seeded_random();
  for (size_t count = 1; count <= 2400; ++count) {
    Trial trial(SHEAF_UINT8, SHEAF_SUM, 2, count, kLayouts[count % 2]);
    if (count % 3 != 0) trial.skew(random);
    if (count % 5 == 0) trial.dst = trial.sources[1];
    ASSERT_TRUE(agrees(trial.fill(random)));
  }
}

TEST_P(OnPlace, LongLists) {
  Random random = seeded_random();
  constexpr size_t kByValue = SHEAF_SOURCES_BY_VALUE;
  for (const size_t n_sources : std::vector<size_t>{kByValue, kByValue + 1, 510, 511, 1021}) {
    for (int i = 0; i < 6; ++i) ASSERT_TRUE(agrees(random_trial(random, n_sources, 4000)));
  }
  for (const Layout layout : kLayouts) {
    Trial trial(SHEAF_UINT64, SHEAF_SUM, SHEAF_MAX_SOURCES, 9, layout);
    ASSERT_TRUE(agrees(trial.fill(random)));
  }
}

// Large enough that each of the simulator's threads takes several items.
TEST_P(OnPlace, SeveralMegabytes) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT64, SHEAF_COMPLEX128}) {
    Trial trial(dtype, SHEAF_PROD, 2, (size_t{5} << 20) / oracle::size_of(dtype) + 3,
                Layout::kStrided);
    ASSERT_TRUE(agrees(trial.fill(random)));
    trial.dst += 8;
    ASSERT_TRUE(agrees(trial));
  }
}

TEST_P(OnPlace, EveryPairOfBytes) {
  for (const sheaf_dtype_t dtype :
       {SHEAF_INT8, SHEAF_UINT8, SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2}) {
    for (const sheaf_op_t op : oracle::operators_for(dtype)) {
      Trial trial(dtype, op, 2, 65536, Layout::kListed);
      for (size_t i = 0; i < trial.count; ++i) {
        trial.image[trial.sources[0] + i] = static_cast<uint8_t>(i);
        trial.image[trial.sources[1] + i] = static_cast<uint8_t>(i >> 8);
      }
      ASSERT_TRUE(agrees(trial));
    }
  }
}

// The CPU's vectors multiply by a reciprocal here, and ties must still round as a quotient does.
TEST_P(OnCpu, EightBitAveragesAreQuotients) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2}) {
    for (const size_t n_sources : {2, 3, 5, 6, 7, 11, 41}) {
      for (const double alpha : {1.0, 3.0}) {
        Trial trial(dtype, SHEAF_AVG, n_sources, 60000 / n_sources, Layout::kListed);
        trial.alpha = alpha;
        ASSERT_TRUE(agrees(trial.fill(random)));
      }
    }
  }
}

// Long enough for several groups of pages, where those are interleaved.
TEST_P(OnCpu, LongPairsOfEveryType) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    Trial trial(dtype, one_of(random, oracle::operators_for(dtype)), 2,
                between(random, 35000, 50000) / oracle::size_of(dtype), kLayouts[random() % 2]);
    trial.alpha = random_alpha(random, dtype, trial.op);
    ASSERT_TRUE(agrees(trial.skew(random).fill(random)));
  }
}

TEST_P(OnPlace, EverySixteenBitValue) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT16, SHEAF_BFLOAT16, SHEAF_INT16, SHEAF_UINT16}) {
    for (const size_t n_sources : {1, 1, 1, 2, 3}) {
      for (const sheaf_op_t op : {SHEAF_AVG, SHEAF_PROD, SHEAF_MAX}) {
        Trial trial(dtype, op, n_sources, 65536, Layout::kStrided);
        trial.fill(random);
        if (random() % 4 != 0) trial.alpha = random_alpha(random, dtype, op);
        for (size_t i = 0; i < trial.count; ++i) {
          const auto value = static_cast<uint16_t>(i);
          std::memcpy(&trial.image[trial.sources[0] + 2 * i], &value, 2);
        }
        ASSERT_TRUE(agrees(trial));
      }
    }
  }
}

TEST_P(OnPlace, IntegerDivisorsAroundEachPowerOfTwo) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    if (!oracle::is_integer(dtype)) continue;
    for (int bits = 1; bits <= 32; ++bits) {
      const auto power = static_cast<double>(uint64_t{1} << bits);
      for (const double divisor : {power - 1, power, std::min(power + 1, 0x1p32)}) {
        Trial trial(dtype, bits % 2 == 0 ? SHEAF_AVG : SHEAF_SUM, 3, 200, Layout::kListed);
        trial.alpha = 1 / divisor;
        ASSERT_TRUE(agrees(trial.fill(random)));
      }
    }
  }
}

// The processor's floating-point control register, and its flush-to-zero bits.
#if defined(__x86_64__)
constexpr unsigned kFlushToZero = 0x8040;
unsigned read_control() { return __builtin_ia32_stmxcsr() & ~0x3FU; }
void write_control(unsigned control) { __builtin_ia32_ldmxcsr(control); }
#elif defined(__aarch64__)
constexpr unsigned kFlushToZero = 1U << 24;
unsigned read_control() {
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return static_cast<unsigned>(control);
}
void write_control(unsigned control) { asm volatile("msr fpcr, %0" : : "r"(uint64_t{control})); }
#else
constexpr unsigned kFlushToZero = 0;
unsigned read_control() { return static_cast<unsigned>(std::fegetround()); }
void write_control(unsigned) {}
#endif

// Posts the trial in the i-th of many floating-point modes.
template <class AnyTrial>
void post_in_mode(int i, bool may_trap, const AnyTrial& trial, sheaf_executor_t* ex,
                  uint8_t* base) {
  const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fenv_t normal;
  std::fegetenv(&normal);
  std::fesetround(roundings[i % 4]);
  if (i % 3 != 0) write_control(read_control() | kFlushToZero);
  if (i % 5 == 0 && may_trap) {
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
  }
  const unsigned before = read_control();
  const sheaf_status_t status = trial.post(ex, base);
  const unsigned after = read_control();
  std::fesetenv(&normal);
  EXPECT_OK(status);
  EXPECT_EQ(after, before);
}

TEST_P(OnPlace, CallersFloatModesChangeNothing) {
  Random random = seeded_random();
  const auto is_right = [&](int mode, const auto& trial) {
    // A GPU's own runtime makes no promise about traps.
    post_in_mode(mode, driver_ == nullptr, trial, ex_, upload(trial.image));
    return trial.matches(download(), trial.expected()) << ", in mode " << mode;
  };
  for (int i = 0; i < 600; ++i)
    ASSERT_TRUE(is_right(i, random_trial(random, between(random, 1, 5), 3000)));
  for (int i = 0; i < 60; ++i)
    ASSERT_TRUE(is_right(i, random_sum(random, 400, between(random, 1, 5))));
}

// With streaming forced, these take several tiles and several groups of sources.
TEST_P(OnCpu, ManySourcesOfSeveralTiles) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    const std::vector<sheaf_op_t> ops = oracle::operators_for(dtype);
    Trial trial(dtype, ops[between(random, 0, ops.size() - 1)], between(random, 21, 26),
                between(random, 17'000, 19'000) / oracle::size_of(dtype), kLayouts[dtype % 2]);
    trial.skew(random).fill(random);
    if (dtype % 3 == 0) trial.dst = trial.sources[20];
    ASSERT_TRUE(agrees(trial));
  }
}

}  // namespace
}  // namespace sheaf::test
