// The fused sum on chosen values: every code, the edges of each rule, and the manual's own
// examples.
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numeric>

#include "support/place.h"

namespace sheaf::test {
namespace {

constexpr size_t kBlock = 32;
constexpr sheaf_scale_rule_t kRules[] = {SHEAF_SCALE_ROUND_UP, SHEAF_SCALE_FLOOR};
constexpr sheaf_format_t kBlockFormats[] = {SHEAF_FORMAT_MXFP8_E4M3, SHEAF_FORMAT_MXFP8_E5M2,
                                            SHEAF_FORMAT_MXFP4, SHEAF_FORMAT_MXINT8};

float from_bits(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// One float32 source, to these formats.
SumTrial encoding(const std::vector<float>& values, const std::vector<sheaf_format_t>& formats,
                  sheaf_scale_rule_t rule = SHEAF_SCALE_ROUND_UP) {
  SumTrial trial(values.size());
  trial.add_source(values);
  for (const sheaf_format_t format : formats) trial.outputs.push_back(trial.place(format));
  trial.scale_rule = rule;
  trial.add_flag();
  return trial;
}

// Every code in turn, with each of 256 scales for a block format.
SumTrial every_code(sheaf_format_t format) {
  const size_t element = oracle::data_bytes(format, 1);
  SumTrial trial(format == SHEAF_FORMAT_MXFP4                 ? 256 * kBlock
                 : element == 2 || oracle::has_blocks(format) ? 65536
                                                              : 256);
  const SumTrial::Operand source = trial.inputs.emplace_back(trial.place(format));
  for (size_t i = 0; i < oracle::data_bytes(format, trial.count); ++i) {
    trial.image[source.data + i] =
        format == SHEAF_FORMAT_MXFP4 ? i % 16 * 0x11 ^ 0x50 : i / element >> i % element * 8;
  }
  const size_t blocks = oracle::scale_bytes(format, trial.count);
  for (size_t i = 0; i < blocks; ++i) trial.image[source.scales + i] = i * 256 / blocks;
  return trial;
}

// Each finite element of a format, each tie between two, and the floats on either side of those.
std::vector<float> values_and_ties(sheaf_format_t format) {
  SumTrial codes = every_code(format);
  std::fill_n(&codes.image[codes.inputs[0].scales], oracle::scale_bytes(format, codes.count), 127);
  std::vector<float> exact = codes.values_in(codes.image, codes.inputs[0]);
  exact.erase(std::remove_if(exact.begin(), exact.end(), [](float x) { return !std::isfinite(x); }),
              exact.end());
  std::sort(exact.begin(), exact.end());
  exact.erase(std::unique(exact.begin(), exact.end()), exact.end());
  std::vector<float> values = exact;
  for (size_t i = 1; i < exact.size(); ++i) {
    const auto tie = static_cast<float>((double{exact[i - 1]} + exact[i]) / 2);
    values.insert(values.end(),
                  {tie, std::nextafter(tie, -INFINITY), std::nextafter(tie, INFINITY)});
  }
  return values;
}

TEST_P(OnPlace, SumDecodesEveryCode) {
  for (const sheaf_format_t format : oracle::all_formats()) {
    if (format == SHEAF_FORMAT_FLOAT32) continue;
    SumTrial trial = every_code(format);
    trial.outputs = {trial.place(SHEAF_FORMAT_FLOAT32)};
    ASSERT_TRUE(agrees(trial));
    if (!oracle::has_blocks(format)) continue;
    // A weight applies to the rounded value, so it can bring back no bit and undo no overflow.
    trial.weights = {format % 2 == 0 ? -0x1p-9F : 0x1.8p9F};
    ASSERT_TRUE(agrees(trial));
  }
}

TEST_P(OnPlace, SumEncodesEveryCodeAndTie) {
  for (const sheaf_format_t format : oracle::all_formats()) {
    if (format == SHEAF_FORMAT_FLOAT32) continue;
    std::vector<float> values;
    for (const float value : values_and_ties(format)) {
      // This gives each block a scale of 1.
      if (oracle::has_blocks(format) && values.size() % kBlock == 0)
        values.push_back(oracle::largest_element(format));
      values.push_back(value);
    }
    ASSERT_TRUE(agrees(encoding(values, {format})));
  }
}

// Each maximum heads a block of smaller values. It is at, or a few floats from, where a scale
// changes.
TEST_P(OnPlace, SumScalesBlocksAroundEveryPowerOfTwo) {
  for (const sheaf_format_t format : kBlockFormats) {
    std::vector<float> values;
    for (int exponent = -152; exponent <= 128; exponent += std::abs(exponent) > 108 ? 1 : 9) {
      for (const float edge : {1.0F, oracle::largest_element(format)}) {
        float largest = std::ldexp(edge, exponent - std::ilogb(edge));
        largest = std::nextafter(std::nextafter(largest, 0.0F), 0.0F);
        for (int step = 0; step < 5; ++step, largest = std::nextafter(largest, FLT_MAX)) {
          const size_t head = values.size() / kBlock % kBlock;
          for (size_t i = 0; i < kBlock; ++i)
            values.push_back(largest / static_cast<float>(1 + (i ^ head)) * (i % 3 == 0 ? -1 : 1));
        }
      }
    }
    for (const sheaf_scale_rule_t rule : kRules)
      ASSERT_TRUE(agrees(encoding(values, {format}, rule)));
  }
}

TEST_P(OnPlace, SumEncodesSpecialBlocks) {
  const float specials[] = {0,
                            -0.0F,
                            FLT_TRUE_MIN,
                            -FLT_MIN / 2,
                            FLT_MIN,
                            FLT_MAX,
                            -FLT_MAX,
                            INFINITY,
                            -INFINITY,
                            from_bits(0x7FFFFFFF),
                            from_bits(0xFFFFFFFF),
                            from_bits(0x7F800001),
                            from_bits(0xFF808000)};
  std::vector<float> values;
  for (const float special : specials) {
    values.insert(values.end(), kBlock, special);
    for (size_t i = 0; i < kBlock; ++i) values.push_back(i == 17 ? special : -1.25F);
  }
  for (const float last : specials) {
    values.push_back(last);  // in a short block, of an odd count every other time
    for (const sheaf_scale_rule_t rule : kRules)
      ASSERT_TRUE(agrees(encoding(values, oracle::all_formats(), rule)));
  }
  EXPECT_TRUE(agrees(encoding(values, {SHEAF_FORMAT_BFLOAT16, SHEAF_FORMAT_FLOAT16})));
}

// These values are written out, so that the oracle is checked too.
TEST_P(OnPlace, SumGivesTheManualsBytes) {
  struct Known {
    sheaf_format_t format;
    sheaf_scale_rule_t rule;
    std::vector<float> values;
    int scale;
    Bytes data;
  };
  const std::vector<float> many(kBlock, 480);
  for (const Known& known : {
           Known{SHEAF_FORMAT_MXFP8_E4M3, SHEAF_SCALE_ROUND_UP, many, 128, Bytes(kBlock, 0x77)},
           {SHEAF_FORMAT_MXFP8_E4M3, SHEAF_SCALE_FLOOR, many, 127, Bytes(kBlock, 0x7E)},
           {SHEAF_FORMAT_MXFP4, SHEAF_SCALE_ROUND_UP, {1, -6}, 127, {0xF2}},
           {SHEAF_FORMAT_MXFP4, SHEAF_SCALE_ROUND_UP, {5, -0.1F, 6}, 127, {0x86, 0x07}},
           {SHEAF_FORMAT_MXFP8_E5M2, SHEAF_SCALE_ROUND_UP, {0, -0.0F}, 0, {0x00, 0x80}},
           {SHEAF_FORMAT_MXINT8, SHEAF_SCALE_FLOOR, {-1.999F, 0.5F / 64, 1}, 127, {0x81, 0, 64}},
           {SHEAF_FORMAT_MXINT8, SHEAF_SCALE_ROUND_UP, {FLT_MAX}, 254, {127}},
           {SHEAF_FORMAT_MXINT8, SHEAF_SCALE_ROUND_UP, {1, INFINITY}, 255, {}},
       }) {
    const SumTrial trial = encoding(known.values, {known.format}, known.rule);
    EXPECT_TRUE(agrees(trial));
    const Bytes image = download();
    const auto data = image.begin() + static_cast<ptrdiff_t>(trial.outputs[0].data);
    EXPECT_EQ(image[trial.outputs[0].scales], known.scale);
    EXPECT_EQ(Bytes(data, data + static_cast<ptrdiff_t>(known.data.size())), known.data);
  }
}

TEST_P(OnPlace, SumKeepsANanWhoseRoundingWouldCarry) {
  const SumTrial trial =
      encoding(std::vector<float>(1300, from_bits(0x7FFFFFFF)), {SHEAF_FORMAT_BFLOAT16});
  ASSERT_TRUE(agrees(trial));
  Bytes image = download();
  for (const float value : trial.values_in(image, trial.outputs[0])) ASSERT_TRUE(std::isnan(value));
}

TEST_P(OnPlace, SumFlagsExactlyWhatOverflows) {
  struct Case {
    sheaf_format_t format;
    float value;
    int32_t flag;
    sheaf_scale_rule_t rule = SHEAF_SCALE_ROUND_UP;
  };
  for (const Case& test : {Case{SHEAF_FORMAT_FLOAT16, -65520, 1},
                           {SHEAF_FORMAT_FLOAT16, std::nextafter(65520.0F, 0.0F), 0},
                           {SHEAF_FORMAT_BFLOAT16, from_bits(0x7F7F8000), 1},
                           {SHEAF_FORMAT_BFLOAT16, from_bits(0x7F7F7FFF), 0},
                           {SHEAF_FORMAT_FLOAT32, FLT_MAX, 0},
                           {SHEAF_FORMAT_FLOAT8_E4M3, 1000, 1},
                           {SHEAF_FORMAT_FLOAT8_E4M3, std::nextafter(464.0F, 500.0F), 1},
                           {SHEAF_FORMAT_FLOAT8_E4M3, -464, 0},
                           {SHEAF_FORMAT_FLOAT8_E4M3, 1000, 1, SHEAF_SCALE_FLOOR},
                           {SHEAF_FORMAT_FLOAT8_E5M2, 1e6, 1},
                           {SHEAF_FORMAT_FLOAT8_E5M2, -61440, 1},
                           {SHEAF_FORMAT_FLOAT8_E5M2, std::nextafter(61440.0F, 0.0F), 0},
                           {SHEAF_FORMAT_FLOAT8_E5M2, -INFINITY, 1},
                           {SHEAF_FORMAT_MXFP8_E4M3, 0x1.Fp127, 1},
                           {SHEAF_FORMAT_MXFP8_E4M3, 0x1.EFFFFEp127, 0},
                           {SHEAF_FORMAT_MXFP8_E5M2, -0x1.Ep127, 1},
                           {SHEAF_FORMAT_MXFP8_E5M2, 0x1.DFFFFEp127, 0},
                           {SHEAF_FORMAT_MXFP4, 3e38, 1},
                           {SHEAF_FORMAT_MXFP4, 0x1.Cp127, 1},
                           {SHEAF_FORMAT_MXFP4, 0x1.BFFFFEp127, 0},
                           {SHEAF_FORMAT_MXFP4, FLT_MAX, 0, SHEAF_SCALE_FLOOR},
                           {SHEAF_FORMAT_MXFP8_E4M3, 511, 0, SHEAF_SCALE_FLOOR},
                           {SHEAF_FORMAT_MXINT8, -FLT_MAX, 0},
                           {SHEAF_FORMAT_MXFP4, NAN, 1}}) {
    for (const size_t at : {0, 777, 1300}) {
      std::vector<float> values(1301, 1);
      values[at] = test.value;
      SumTrial trial = encoding(values, {SHEAF_FORMAT_FLOAT32, test.format});
      trial.scale_rule = test.rule;
      ASSERT_TRUE(agrees(trial));
      EXPECT_EQ(trial.flag_in(download()), test.flag) << test.value;
    }
  }
}

// With a huge weight, anything that a kernel took from beyond the count would set the flag or a
// scale.
TEST_P(OnPlace, SumIgnoresASpareNibble) {
  SumTrial trial(33);
  const SumTrial::Operand source = trial.add_source(std::vector<float>(33, 0), SHEAF_FORMAT_MXFP4);
  trial.image[source.data + 16] = 0x71;
  trial.image[source.scales + 1] = 127;
  trial.weights = {FLT_MAX};
  trial.add_every_output();
  trial.outputs.erase(trial.outputs.begin() + 1, trial.outputs.begin() + 5);
  trial.add_flag();
  ASSERT_TRUE(agrees(trial));
  EXPECT_EQ(trial.flag_in(download()), 0);
}

TEST_P(OnPlace, SumTakesItsStepsInOrder) {
  const auto total_of = [&](const std::vector<float>& terms, const auto& adjust) {
    SumTrial trial(200);
    for (const float term : terms) trial.add_source(std::vector<float>(trial.count, term));
    trial.outputs = {trial.place(SHEAF_FORMAT_FLOAT32)};
    adjust(trial);
    EXPECT_TRUE(agrees(trial));
    Bytes image = download();
    return trial.values_in(image, trial.outputs[0])[0];
  };
  const auto plain = [](SumTrial&) {};
  EXPECT_TRUE(std::signbit(total_of({-0.0F, -0.0F}, plain)));
  EXPECT_EQ(total_of({0x1p24F, 1, 1, 1}, plain), 0x1p24F);
  EXPECT_EQ(total_of({0x1p24F, 1, 1, 1}, [](SumTrial& sum) { sum.order = SHEAF_ORDER_TREE; }),
            0x1p24F + 2);
  // A fused product would leave 2^-24.
  EXPECT_EQ(total_of({-1 - 0x1p-11F, 1 + 0x1p-12F},
                     [](SumTrial& sum) {
                       sum.weights = {1, 1 + 0x1p-12F};
                     }),
            0);
  // A product with the reciprocal would give the next float.
  EXPECT_EQ(total_of({5}, [](SumTrial& sum) { sum.divisor = 3; }), 0x1.aaaaaap0F);
  // The addend is neither weighted nor divided.
  EXPECT_EQ(total_of({6, 100},
                     [](SumTrial& sum) {
                       sum.addend = sum.inputs.back();
                       sum.inputs.pop_back();
                       sum.weights = {2};
                       sum.divisor = 4;
                     }),
            103);
}

TEST_P(OnPlace, ATreeSumDoesNotDependOnTheRankCount) {
  Random random = seeded_random();
  SumTrial whole(300);
  const SumTrial::Operand shards = whole.place(SHEAF_FORMAT_FLOAT32, 24);
  const SumTrial::Operand partials = whole.place(SHEAF_FORMAT_FLOAT32, 12);
  whole.inputs = {shards};
  whole.outputs = {whole.place(SHEAF_FORMAT_FLOAT32)};
  whole.order = SHEAF_ORDER_TREE;
  Bytes wanted = whole.fill(random).expected();
  for (const uint32_t group : {2, 4, 8}) {
    uint8_t* base = upload(whole.image);
    SumTrial part = whole;
    for (size_t rank = 0; rank < shards.n / group; ++rank) {
      part.inputs[0].data = shards.buffer(rank * group).data;
      part.inputs[0].n = group;
      part.outputs = {partials.buffer(rank)};
      ASSERT_OK(part.post(ex_, base));
    }
    part = whole;
    part.inputs = {partials};
    part.inputs[0].n = shards.n / group;
    ASSERT_OK(part.post(ex_, base));
    Bytes image = download();
    EXPECT_EQ(whole.values_in(image, whole.outputs[0]), whole.values_in(wanted, whole.outputs[0]));
  }
}

}  // namespace
}  // namespace sheaf::test
