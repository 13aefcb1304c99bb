// The fused sum against the oracle, on seeded random operands.
#include <cstring>

#include "support/guarded_buffer.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

TEST_P(OnPlace, SumOfEveryPairOfFormats) {
  Random random = seeded_random();
  for (const sheaf_format_t from : oracle::all_formats()) {
    for (const sheaf_format_t to : oracle::all_formats()) {
      SumTrial trial(between(random, 1100, 1400));
      trial.inputs = {trial.place(from, 3)};
      trial.outputs = {trial.place(to)};
      ASSERT_TRUE(agrees(trial.fill(random, 20)));
    }
  }
}

// The NULL executor runs these as reductions.
TEST_P(OnCpu, ShortSumsWithinOneFormat) {
  Random random = seeded_random();
  for (const sheaf_format_t format : oracle::all_formats()) {
    for (int round = 0; round < 40; ++round) {
      SumTrial trial(between(random, 1, 700));
      trial.inputs = {trial.place(format, 1, &random)};
      if (round % 8 != 0)
        trial.inputs.push_back(trial.place(format, between(random, 1, 9), &random));
      trial.outputs = {round % 3 == 0 ? trial.inputs[0] : trial.place(format, 1, &random)};
      ASSERT_TRUE(agrees(trial.fill(random, 3)));
    }
  }
}

TEST_P(OnPlace, SumOfRandomOperands) {
  Random random = seeded_random();
  for (int round = 0; round < 300; ++round) {
    const size_t count = between(random, 1, round % 3 == 0 ? 200 : 2500);
    ASSERT_TRUE(agrees(random_sum(random, count, between(random, 1, 11))));
  }
}

// Every shape of tree, with and without a change of format inside it.
TEST_P(OnPlace, SumOfEveryNumberOfSources) {
  Random random = seeded_random();
  for (size_t n = 1; n < SHEAF_MAX_SUM_BUFFERS; ++n) {
    SumTrial trial = random_sum(random, between(random, 129, 200), n);
    trial.order = n % 8 != 2 ? SHEAF_ORDER_TREE : SHEAF_ORDER_LEFT_TO_RIGHT;
    ASSERT_TRUE(agrees(trial));
  }
}

TEST_P(OnPlace, SumToTheMostDestinations) {
  Random random = seeded_random();
  SumTrial trial(301);
  trial.inputs = {trial.place(SHEAF_FORMAT_BFLOAT16, 6)};
  trial.addend = trial.place(SHEAF_FORMAT_MXINT8);
  for (const sheaf_format_t format : oracle::all_formats())
    trial.outputs.push_back(trial.place(format, 17, &random));
  EXPECT_TRUE(agrees(trial.fill(random)));
}

TEST_P(OnPlace, SumOfEveryShortCount) {
  Random random = seeded_random();
  for (size_t count = 1; count <= 135; ++count) {
    SumTrial trial(count);
    for (const sheaf_format_t format : oracle::all_formats())
      trial.inputs.push_back(trial.place(format, 1, count % 4 == 3 ? &random : nullptr));
    trial.add_every_output();
    trial.add_flag();
    ASSERT_TRUE(agrees(trial.fill(random)));
  }
}

// Workers share these, and a GPU thread takes several turns in the simulator.
TEST_P(OnPlace, SumOfLongBuffersInOrder) {
  Random random = seeded_random();
  for (const sheaf_format_t format : {SHEAF_FORMAT_BFLOAT16, SHEAF_FORMAT_MXFP4}) {
    SumTrial trial(100003);
    trial.inputs = {trial.place(format, 2, &random)};
    trial.addend = trial.place(SHEAF_FORMAT_FLOAT32, 1, &random);
    trial.outputs = {trial.place(format, 1, &random), *trial.addend};
    trial.divisor = 3;
    trial.add_flag();
    const Bytes before = trial.fill(random, 500).image;
    uint8_t* base = upload(before, trial.buffers());
    for (int step = 0; step < 2; ++step) {
      ASSERT_OK(trial.post(ex_, base));
      trial.image = trial.expected();
    }
    EXPECT_TRUE(trial.matches(download(), trial.image));
  }
}

// With few narrow sources, a GPU's block loads several tiles at once, and the last may be short.
TEST_P(OnPlace, SumOfFewLongSources) {
  Random random = seeded_random();
  for (const sheaf_format_t format : oracle::all_formats()) {
    for (Random* skew : {static_cast<Random*>(nullptr), &random}) {
      SumTrial trial(between(random, 30000, format == SHEAF_FORMAT_MXFP4 ? 150000 : 70000));
      trial.inputs = {trial.place(format, skew != nullptr ? between(random, 1, 2) : 1, skew)};
      trial.outputs = {trial.inputs[0].buffer(0), trial.place(SHEAF_FORMAT_MXINT8, 1, skew)};
      trial.weights.assign(trial.inputs[0].n, 0.7F);
      ASSERT_TRUE(agrees(trial.fill(random, 500)));
    }
  }
}

// A GPU's warp has 1,024 elements, and its block 8,192.
TEST_P(OnPlace, SumInPlaceAtEverySkew) {
  Random random = seeded_random();
  for (const sheaf_format_t format :
       {SHEAF_FORMAT_FLOAT32, SHEAF_FORMAT_FLOAT16, SHEAF_FORMAT_MXINT8, SHEAF_FORMAT_MXFP4}) {
    for (size_t skew = 0; skew < 16; skew += oracle::data_bytes(format, 1)) {
      for (const size_t count : {1, 1023, 1024, 1025, 2045, 8193}) {
        SumTrial trial(count);
        SumTrial::Operand buffer = trial.place(format);
        buffer.data += skew;
        trial.inputs = trial.outputs = {buffer};
        trial.weights = {3};
        ASSERT_TRUE(agrees(trial.fill(random)));
      }
    }
  }
}

// The reduction is small enough to be merged or to go to a persistent kernel, and the sum is
// neither.
TEST_P(OnPlace, SumsAndReductionsKeepTheirOrder) {
  const std::vector<float> ones(600, 1);
  SumTrial trial(ones.size());
  const SumTrial::Operand total = trial.add_source(ones);
  const SumTrial::Operand one = trial.add_source(ones);
  trial.outputs = {total};
  trial.weights = {2, 1};
  uint8_t* base = upload(trial.image);
  const void* sources[] = {base + total.data, base + one.data};
  for (int round = 0; round < 10; ++round) {
    ASSERT_OK(trial.post(ex_, base));
    ASSERT_OK(
        sheaf_reduce(ex_, base + total.data, sources, 2, trial.count, SHEAF_FLOAT32, SHEAF_SUM, 1));
  }
  Bytes image = download();
  EXPECT_EQ(trial.values_in(image, total), std::vector<float>(trial.count, 3 * 1024 - 2));
}

TEST_P(OnHostMemory, SumBuffersAgainstGuardPages) {
  const GuardedBuffer pages[4];
  Random random = seeded_random();
  for (const sheaf_format_t format : oracle::all_formats()) {
    for (size_t count = 1; count < 2500; count += count < 40 ? 3 : 127) {
      SumTrial trial(count);
      const SumTrial::Operand from = trial.inputs.emplace_back(trial.place(format));
      const SumTrial::Operand to = trial.outputs.emplace_back(trial.place(format));
      const size_t offsets[] = {from.data, from.scales, to.data, to.scales};
      const size_t sizes[] = {oracle::data_bytes(format, count),
                              oracle::scale_bytes(format, count)};
      Bytes actual = trial.fill(random).image;
      uint8_t* at[4];
      for (size_t i = 0; i < 4; ++i) {
        at[i] = pages[i].place(sizes[i % 2], random() % 2 == 0);
        std::copy_n(&actual[offsets[i]], sizes[i % 2], at[i]);
      }
      const sheaf_input_t input{format, 1, at[0], at[1], 0, 0};
      const sheaf_output_t output{format, 1, at[2], at[3], 0, 0};
      ASSERT_OK(sheaf_sum(ex_, &output, 1, &input, 1, count, nullptr));
      ASSERT_OK(sheaf_sync(ex_));
      for (size_t i = 0; i < 4; ++i) std::copy_n(at[i], sizes[i % 2], &actual[offsets[i]]);
      ASSERT_TRUE(trial.matches(actual, trial.expected()));
    }
  }
}

TEST_P(OnExecutor, ASumIsCounted) {
  Random random = seeded_random();
  SumTrial trial(200001);
  trial.inputs = {trial.place(SHEAF_FORMAT_FLOAT32)};
  trial.outputs = {trial.place(SHEAF_FORMAT_MXFP4, 2), trial.place(SHEAF_FORMAT_BFLOAT16)};
  trial.add_flag();
  ASSERT_TRUE(agrees(trial.fill(random)));
  const sheaf_counters_t counters = counters_of(ex_);
  EXPECT_EQ(counters.tasks, 1U);
  EXPECT_EQ(counters.bytes, 2 * (100001U + 6251) + 400002);
  EXPECT_EQ(counters.launches, GetParam().backend == SHEAF_CPU ? 0U : 1U);
  EXPECT_EQ(counters.split_tasks, GetParam().name == "cpu_thread" ? 1U : 0U);
}

TEST_P(OnGpuStream, AGraphReplaysTheLargestSum) {
  Random random = seeded_random();
  for (const size_t n_sources : {3, SHEAF_MAX_SUM_BUFFERS - 1}) {
    SumTrial trial = random_sum(random, 300, n_sources);
    trial.weights.assign(n_sources, 0.3F);
    uint8_t* base = upload(trial.image);
    const auto replay = driver_->capture(stream_, [&] { EXPECT_OK(trial.post(ex_, base)); });
    EXPECT_TRUE(download() == trial.image) << "capture ran the task";
    for (int round = 0; round < 2; ++round) {
      ASSERT_EQ(upload(trial.fill(random).image), base);
      replay();
      EXPECT_TRUE(trial.matches(download(), trial.expected()));
    }
  }
}

}  // namespace
}  // namespace sheaf::test
