// No byte outside a buffer is touched, and no count or offset is cut to 32 bits.
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "support/guarded_buffer.h"
#include "support/oracle.h"
#include "support/place.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

TEST_P(OnHostMemory, BuffersAgainstGuardPages) {
  const GuardedBuffer buffers[3];
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    for (size_t count = 1; count < 3000; count += count < 70 ? 1 : 97) {
      Trial trial(dtype, count % 2 == 0 ? SHEAF_AVG : SHEAF_PROD, 2, count, Layout::kListed);
      const size_t bytes = trial.fill(random).bytes();
      const uint64_t ends = random();
      uint8_t* dst = buffers[0].place(bytes, (ends & 1) != 0);
      const void* srcs[2];
      for (size_t j = 0; j < 2; ++j) {
        srcs[j] = std::memcpy(buffers[j + 1].place(bytes, (ends >> (j + 1) & 1) != 0),
                              &trial.image[trial.sources[j]], bytes);
      }
      ASSERT_OK(sheaf_reduce(ex_, dst, srcs, 2, count, dtype, trial.op, 1));
      ASSERT_OK(sheaf_sync(ex_));
      Bytes actual = trial.image;
      std::memcpy(&actual[trial.dst], dst, bytes);
      ASSERT_TRUE(trial.matches(actual, trial.expected()));
    }
  }
}

// No comparison of results could show this. The fault is for good, so a child takes it.
TEST_P(OnGpu, TheSimulatorFaultsOnAReadPastABuffer) {
  if (GetParam().vendor != "sim") GTEST_SKIP() << "only the simulator has a fence";
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto read_one_byte_too_far = [&] {
    Trial trial(SHEAF_UINT8, SHEAF_SUM, 2, 1000, Layout::kListed);
    uint8_t* base = upload(trial.image, trial.buffers());
    ++trial.sources[1];
    trial.post(ex_, base);
    const bool faulted = sheaf_sync(ex_) == SHEAF_ERR_DEVICE;
    sheaf_executor_destroy(ex_);
    _exit(faulted ? 0 : 1);
  };
  EXPECT_EXIT(read_one_byte_too_far(), testing::ExitedWithCode(0), "");
}

TEST_P(OnHostMemory, PointerArrayMayLieInTheDestination) {
  const std::vector<uintptr_t> ones(1000, 1);
  std::vector<const void*> dst(1000, ones.data());
  ASSERT_OK(sheaf_reduce(ex_, dst.data(), dst.data(), 3, dst.size() * sizeof(void*), SHEAF_UINT8,
                         SHEAF_SUM, 1));
  ASSERT_OK(sheaf_sync(ex_));
  for (const void* sum : dst) ASSERT_EQ(reinterpret_cast<uintptr_t>(sum), 3U);
}

// Linux grants more than it has, and kills the process that then uses it.
size_t host_bytes_available() {
  size_t available = SIZE_MAX;
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> available) available <<= 10;
  }
  size_t limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) available = std::min(available, limit);
  return available;
}

// Tests that need over 1 GiB. Only the runs named `large` select them.
class Large : public OnPlace {};

INSTANTIATE_TEST_SUITE_P(, Large, testing::ValuesIn(places()), testing::PrintToStringParamName());

TEST_P(Large, ATotalOfMoreThan2To32Terms) {
  constexpr size_t kCount = 4096;
  constexpr size_t kRows = (size_t{1} << 20) + 3;
  const double value = 2 - 0x1p-52;
  Bytes image(1024 + kCount * sizeof value);
  for (size_t at = 1024; at < image.size(); at += sizeof value)
    oracle::write(SHEAF_FLOAT64, value, &image[at]);
  uint8_t* base = upload(image);
  ASSERT_OK(sheaf_total_add_strided(ex_, reinterpret_cast<sheaf_total_t*>(base), base + 1024,
                                    nullptr, kRows, 0, kCount, SHEAF_FLOAT64));
  double sum = 0;
  ASSERT_OK(sheaf_total_round(reinterpret_cast<const sheaf_total_t*>(download().data()),
                              SHEAF_FLOAT64, &sum));
  EXPECT_EQ(sum, value * (kRows * kCount));
}

TEST_P(Large, CountAndStrideBeyond32Bits) {
  constexpr size_t kCount = (size_t{1} << 32) + 17;
  constexpr size_t kChunk = size_t{1} << 24;
  void* block = nullptr;
  if ((driver_ == nullptr && host_bytes_available() < 2 * kCount + (size_t{1} << 30)) ||
      sheaf_mem_alloc(ex_, 2 * kCount, &block) == SHEAF_ERR_NO_MEMORY) {
    GTEST_SKIP() << "needs 9 GiB of free memory";
  }
  auto* ones = static_cast<uint8_t*>(block);
  uint8_t* twos = ones + kCount;
  Bytes chunk;
  const auto fill = [&](uint8_t* buffer, uint8_t value) {
    chunk.assign(kChunk, value);
    for (size_t at = 0; at < kCount; at += kChunk) {
      EXPECT_OK(sheaf_mem_copy(ex_, buffer + at, chunk.data(), std::min(kChunk, kCount - at)));
    }
  };
  const auto holds = [&](const uint8_t* buffer, uint8_t value) {
    const Bytes wanted(kChunk, value);
    for (size_t at = 0; at < kCount; at += kChunk) {
      const size_t bytes = std::min(kChunk, kCount - at);
      EXPECT_OK(sheaf_mem_copy(ex_, chunk.data(), buffer + at, bytes));
      if (std::memcmp(chunk.data(), wanted.data(), bytes) != 0) return false;
    }
    return true;
  };
  fill(ones, 1);
  fill(twos, 2);

  const void* srcs[] = {ones, twos};
  EXPECT_OK(sheaf_reduce(ex_, ones, srcs, 2, kCount, SHEAF_UINT8, SHEAF_SUM, 1));
  EXPECT_TRUE(holds(ones, 3));
  EXPECT_OK(
      sheaf_reduce_strided(ex_, twos, ones, ones, 2, kCount, kCount, SHEAF_UINT8, SHEAF_SUM, 1));
  EXPECT_TRUE(holds(twos, 8));
  void* shards[] = {ones, twos};
  EXPECT_OK(sheaf_encode(ex_, Code(1, 1, Bytes{7}), shards, kCount));
  EXPECT_TRUE(holds(twos, 9));
  // These codes of E5M2 are subnormal or just above, and so add as integers do.
  const sheaf_input_t both{SHEAF_FORMAT_FLOAT8_E5M2, 2, ones, nullptr, kCount, 0};
  const sheaf_output_t total{SHEAF_FORMAT_FLOAT8_E5M2, 1, twos, nullptr, 0, 0};
  fill(twos, 4);
  EXPECT_OK(sheaf_sum(ex_, &total, 1, &both, 1, kCount, nullptr));
  EXPECT_TRUE(holds(twos, 7));
  EXPECT_OK(sheaf_mem_free(ex_, block));
}

}  // namespace
}  // namespace sheaf::test
