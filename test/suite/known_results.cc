// Results worked out by hand, for the ways in which libraries like this one have gone wrong.
#include <algorithm>
#include <cstring>
#include <limits>

#include "support/oracle.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// An element, as a number or as its exact bits.
struct Value {
  Value(double real, double imaginary = 0) : re(real), im(imaginary) {}  // NOLINT(*-explicit-*)

  Bytes as(sheaf_dtype_t dtype) const {
    Bytes element(oracle::size_of(dtype));
    const sheaf_dtype_t part = oracle::part_of(dtype);
    if (is_bits) {
      std::memcpy(element.data(), &pattern, element.size());
      return element;
    }
    oracle::write(part, re, element.data());
    if (part != dtype) oracle::write(part, im, &element[element.size() / 2]);
    return element;
  }

  double re;
  double im;
  bool is_bits = false;
  uint64_t pattern = 0;
};

Value bits(uint64_t pattern) {
  Value value(0);
  value.is_bits = true;
  value.pattern = pattern;
  return value;
}

std::vector<Value> repeat(size_t n, Value value) {
  std::vector<Value> values(n, value);
  return values;
}

struct Example {
  sheaf_dtype_t dtype;
  sheaf_op_t op;
  std::vector<Value> sources;
  Value result;
  double alpha = 1;

  Trial trial(size_t count, Layout layout) const {
    Trial made(dtype, op, sources.size(), count, layout);
    made.alpha = alpha;
    return made;
  }

  // Fills the sources, and gives the image that must come out.
  Bytes prepare(Trial* trial) const {
    for (size_t j = 0; j < sources.size(); ++j) trial->set_source(j, sources[j].as(dtype));
    Trial after = *trial;
    after.sources = {trial->dst};
    return after.set_source(0, result.as(dtype)).image;
  }
};

class Known : public OnPlace {
 protected:
  void expect(const Example& example, Trial trial) {
    const Bytes wanted = example.prepare(&trial);
    EXPECT_TRUE(gives_image(trial, wanted));
    EXPECT_TRUE(trial.matches(trial.expected(), wanted)) << "the oracle is wrong";
  }

  // The counts reach the scalar, single-vector and unrolled paths of every back end.
  void expect(const std::vector<Example>& examples) {
    for (const Example& example : examples) {
      for (const Layout layout : kLayouts) {
        for (const size_t count : {1, 67, 2500}) expect(example, example.trial(count, layout));
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Known, testing::ValuesIn(places()), testing::PrintToStringParamName());

TEST_P(Known, BodyAndTailWrapAlike) {
  for (const Example& example : {Example{SHEAF_UINT8, SHEAF_SUM, {5, 253}, 2},
                                 Example{SHEAF_INT16, SHEAF_SUM, {16384, 16384}, -32768}}) {
    expect({example});
    for (size_t count = 1; count <= 129; ++count) {
      for (const Layout layout : kLayouts) expect(example, example.trial(count, layout));
    }
  }
}

TEST_P(Known, SignednessDecidesOrder) {
  expect({{SHEAF_UINT64, SHEAF_MIN, {0, bits(UINT64_MAX)}, 0},
          {SHEAF_UINT64, SHEAF_MAX, {1, bits(uint64_t{1} << 63)}, bits(uint64_t{1} << 63)},
          {SHEAF_INT64, SHEAF_MIN, {0, -1}, -1},
          {SHEAF_UINT8, SHEAF_MAX, {200, 100}, 200},
          {SHEAF_INT8, SHEAF_MAX, {-56, 100}, 100}});
}

TEST_P(Known, EachPointerHasItsOwnAlignment) {
  const Example example{SHEAF_FLOAT32, SHEAF_SUM, {1, 2}, 3};
  for (size_t first = 4; first <= 60; first += 4) {
    for (size_t second = 4; second <= 60; second += 4) {
      Trial trial = example.trial(700, kLayouts[second / 4 % 2]);
      trial.sources[0] += first;
      trial.sources[1] += second;
      trial.dst += 4 + (first + 2 * second) % 60;
      expect(example, trial);
    }
  }
}

TEST_P(Known, NarrowFloatsAccumulateInFloat32) {
  std::vector<Value> big_then_ones = repeat(9, 1);
  big_then_ones[0] = 256;
  expect({{SHEAF_BFLOAT16, SHEAF_SUM, big_then_ones, 264},
          {SHEAF_FLOAT16, SHEAF_AVG, {60000, 60000}, 60000},
          {SHEAF_FLOAT8_E4M3, SHEAF_SUM, {448, 448, -448}, 448},
          {SHEAF_FLOAT8_E5M2, SHEAF_SUM, {8, 1, 1}, 10}});
}

TEST_P(Known, NarrowingRoundsToNearestEven) {
  expect({{SHEAF_BFLOAT16, SHEAF_SUM, {bits(0x3F80), bits(0x3BC0)}, bits(0x3F81)},
          {SHEAF_BFLOAT16, SHEAF_SUM, {bits(0x3F80), bits(0x3B80)}, bits(0x3F80)},
          {SHEAF_BFLOAT16, SHEAF_SUM, {bits(0x3F81), bits(0x3B80)}, bits(0x3F82)},
          {SHEAF_FLOAT16, SHEAF_SUM, {2048, 1}, bits(0x6800)},
          {SHEAF_FLOAT16, SHEAF_SUM, {2048, 3}, bits(0x6802)},
          {SHEAF_FLOAT16, SHEAF_SUM, {65504, 15}, bits(0x7BFF)},
          {SHEAF_FLOAT16, SHEAF_SUM, {65504, 16}, bits(0x7C00)},
          {SHEAF_FLOAT8_E4M3, SHEAF_SUM, {16, 1}, bits(0x58)},
          {SHEAF_FLOAT8_E4M3, SHEAF_SUM, {16, 3}, bits(0x5A)}});
}

TEST_P(Known, Float8Saturates) {
  expect({{SHEAF_FLOAT8_E4M3, SHEAF_SUM, {448, 448}, bits(0x7E)},
          {SHEAF_FLOAT8_E4M3, SHEAF_PROD, {448, -448}, bits(0xFE)},
          {SHEAF_FLOAT8_E4M3, SHEAF_SUM, {bits(0x7F), 1}, kNan},
          {SHEAF_FLOAT8_E5M2, SHEAF_SUM, {bits(0x7C)}, bits(0x7B)},
          {SHEAF_FLOAT8_E5M2, SHEAF_MAX, {1, 57344}, bits(0x7B), 2.0},
          {SHEAF_FLOAT8_E5M2, SHEAF_SUM, {bits(0x7C), bits(0xFC)}, kNan}});
}

TEST_P(Known, Float8ExtremesAreInputs) {
  expect({{SHEAF_FLOAT8_E5M2, SHEAF_MAX, {bits(0x7C), 1}, bits(0x7C)},
          {SHEAF_FLOAT8_E5M2, SHEAF_MAX, {bits(0xFC), bits(0xFC)}, bits(0xFC)},
          {SHEAF_FLOAT8_E5M2, SHEAF_MIN, {1, bits(0xFC)}, bits(0xFC)},
          {SHEAF_FLOAT8_E5M2, SHEAF_MIN, {bits(0x7C)}, bits(0x7C)},
          {SHEAF_FLOAT8_E5M2, SHEAF_MIN, {bits(0x7C), 57344}, bits(0x7B)}});
}

TEST_P(Known, ExtremesFollowIeee) {
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2, SHEAF_FLOAT16,
                                    SHEAF_BFLOAT16, SHEAF_FLOAT32, SHEAF_FLOAT64}) {
    const Value values[] = {9, kNan, 1};
    int order[] = {0, 1, 2};
    do {
      const std::vector<Value> sources = {values[order[0]], values[order[1]], values[order[2]]};
      expect({{dtype, SHEAF_MAX, sources, kNan}, {dtype, SHEAF_MIN, sources, kNan}});
    } while (std::next_permutation(order, order + 3));
    expect({{dtype, SHEAF_MIN, {0.0, -0.0}, -0.0},
            {dtype, SHEAF_MIN, {-0.0, 0.0}, -0.0},
            {dtype, SHEAF_MAX, {0.0, -0.0}, 0.0},
            {dtype, SHEAF_MAX, {-0.0, 0.0}, 0.0},
            {dtype, SHEAF_SUM, {-0.0, -0.0}, -0.0, 3.0}});
  }
}

TEST_P(Known, AveragesDivide) {
  expect({{SHEAF_INT32, SHEAF_AVG, repeat(49, 1), 1},
          {SHEAF_FLOAT32, SHEAF_AVG, repeat(41, 1), 1},
          {SHEAF_INT8, SHEAF_AVG, {100, 100}, 100},
          {SHEAF_INT8, SHEAF_AVG, {-3, -4}, -3},
          {SHEAF_INT32, SHEAF_SUM, repeat(49, 1), 1, 1.0 / 49},
          {SHEAF_INT16, SHEAF_AVG, {30000, 30001, 30002}, 4285, 1.0 / 7},
          {SHEAF_UINT32, SHEAF_SUM, {4294967295, 4294967295, 2}, 2, 0x1p-32},
          {SHEAF_UINT8, SHEAF_SUM, repeat(4, 200), 144, 0.5},
          {SHEAF_UINT64, SHEAF_AVG, {bits(UINT64_MAX), 0}, bits(UINT64_MAX / 2)},
          {SHEAF_INT64, SHEAF_AVG, {bits(INT64_MAX), 1}, -0x1p62},
          {SHEAF_COMPLEX64, SHEAF_AVG, {{1, 2}, {2, 4}, {6, 0}}, {6, 4}, 2.0}});
}

TEST_P(Known, EveryLayoutSums) {
  for (const sheaf_dtype_t dtype : oracle::all_types()) expect({{dtype, SHEAF_SUM, {1, 2, 4}, 7}});
}

TEST_P(Known, SourcesFoldLeftToRight) {
  expect({{SHEAF_FLOAT32, SHEAF_SUM, {0x1p24, 1, 1, 1, 1, -0x1p24}, 0},
          {SHEAF_FLOAT64, SHEAF_SUM, {1, 1, 0x1p53, -0x1p53}, 2}});
}

TEST_P(Known, ComplexProductsAreNotFused) {
  // (1 + e)^2 rounds away its last term, which a fused multiply-add would keep.
  const Value single(1 + 0x1p-12, 1 + 0x1p-12);
  const Value twice(1 + 0x1p-27, 1 + 0x1p-27);
  expect({{SHEAF_COMPLEX64, SHEAF_PROD, {{1, 2}, {3, 4}}, {-5, 10}},
          {SHEAF_COMPLEX128, SHEAF_PROD, {{1, 2}, {3, 4}}, {-5, 10}},
          {SHEAF_COMPLEX64, SHEAF_PROD, {single, single}, {0, 2 + 0x1p-10}},
          {SHEAF_COMPLEX128, SHEAF_PROD, {twice, twice}, {0, 2 + 0x1p-25}},
          {SHEAF_COMPLEX64, SHEAF_PROD, {{kInfinity, 0}, {1, 0}}, {kInfinity, kNan}}});
}

TEST_P(Known, LogicalOperatorsGiveZeroOrOne) {
  for (const sheaf_dtype_t dtype : {SHEAF_INT8, SHEAF_UINT16, SHEAF_INT32, SHEAF_UINT64}) {
    expect({{dtype, SHEAF_LAND, {6}, 1},
            {dtype, SHEAF_LOR, {-128}, 1},
            {dtype, SHEAF_LXOR, {6}, 1},
            {dtype, SHEAF_LAND, {2, 4}, 1},
            {dtype, SHEAF_LXOR, {2, 4}, 0}});
  }
}

TEST_P(Known, AlphaIsRoundedThenMultipliedIn) {
  uint64_t payload = UINT64_MAX >> 1;
  double nan_of_all_ones = 0;
  std::memcpy(&nan_of_all_ones, &payload, sizeof payload);
  expect({{SHEAF_FLOAT32, SHEAF_MAX, {1, 3}, -6, -2.0},
          {SHEAF_FLOAT32, SHEAF_SUM, {3}, 3, 1 + 0x1.cp-25},
          {SHEAF_FLOAT16, SHEAF_SUM, {60000, 60000}, 30000, 0.25},
          {SHEAF_BFLOAT16, SHEAF_SUM, {1, 2}, kNan, nan_of_all_ones},
          {SHEAF_BFLOAT16, SHEAF_PROD, {kInfinity, 1}, kNan, 0.0},
          {SHEAF_COMPLEX128, SHEAF_PROD, {{1, 2}, {3, 4}}, {-2.5, 5}, 0.5}});
}

TEST_P(Known, DestinationIsAnySource) {
  const Example example{SHEAF_FLOAT32, SHEAF_SUM, {1, 2, 4}, 7};
  for (size_t j = 0; j < 3; ++j) {
    for (const Layout layout : kLayouts) {
      Trial trial = example.trial(2501, layout);
      trial.dst = trial.sources[j];
      expect(example, trial);
    }
  }
}

TEST_P(Known, TheMostSourcesCannotOverflowAnAverage) {
  for (const Example& example :
       {Example{SHEAF_UINT16, SHEAF_AVG, repeat(SHEAF_MAX_SOURCES, 65535), 65535},
        Example{SHEAF_INT16, SHEAF_AVG, repeat(SHEAF_MAX_SOURCES, -32768), -32768},
        Example{SHEAF_INT32, SHEAF_AVG, repeat(SHEAF_MAX_SOURCES, -0x1p31), 0, 0x1p-32}}) {
    for (const Layout layout : kLayouts) expect(example, example.trial(33, layout));
  }
}

}  // namespace
}  // namespace sheaf::test
