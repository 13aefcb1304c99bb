// The persistent kernel: which tasks it takes, and how it leaves and returns.
#include "support/place.h"
#include "support/setting.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

constexpr const char* kIdle = "SHEAF_RESIDENT_IDLE_US";
constexpr const char* kLifetime = "SHEAF_RESIDENT_LIFETIME_US";
constexpr const char* kLongest = "10000000";

TEST_P(OnPersistent, TakesSmallTasksInOneLaunchAndLeavesLargeOnes) {
  const ScopedSetting idle(kIdle, kLongest);
  const ScopedSetting lifetime(kLifetime, kLongest);
  sheaf_executor_params_t two_blocks = params();
  two_blocks.workers = 2;
  reopen(two_blocks);
  Tally small(1000);
  Tally large(1 << 18);
  Bytes image = small.image();
  const size_t offset = image.size();
  image.resize(offset + large.image().size());
  uint8_t* base = upload(image);
  ASSERT_OK(sheaf_mem_copy(ex_, base + offset, large.image().data(), image.size() - offset));

  // Far enough to wrap the rings' counts, which start just short of that.
  for (int i = 0; i < 200; ++i) ASSERT_OK(small.post_next(ex_, base));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(counters_of(ex_).resident_tasks, 200U);
  EXPECT_EQ(counters_of(ex_).launches, 1U);

  ASSERT_OK(large.post_next(ex_, base + offset));
  ASSERT_OK(sheaf_sync(ex_));
  ASSERT_OK(small.post_next(ex_, base));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(counters_of(ex_).resident_tasks, 201U);
  EXPECT_EQ(counters_of(ex_).launches, 3U);
  EXPECT_EQ(counters_of(ex_).relaunches, 1U);

  image = small.image();
  for (const uint8_t byte : large.image()) image.push_back(byte);
  EXPECT_TRUE(download() == image);
  reopen(params());
}

TEST_P(OnPersistent, TheApplicationDoesNotHangBesideAnIdleExecutor) {
  const ScopedSetting lifetime(kLifetime, kLongest);
  reopen(params());
  Tally tally;
  uint8_t* base = upload(tally.image());
  const std::function<void()> calls[] = {[&] { driver_->allocate_and_free(); },
                                         [&] { driver_->launch_new_kernel(stream_); },
                                         [&] { driver_->synchronize_device(); }};
  for (const auto& call : calls) {
    ASSERT_OK(tally.post_next(ex_, base));
    ASSERT_OK(sheaf_sync(ex_));
    call();
  }
  const uint64_t relaunches = counters_of(ex_).relaunches;
  ASSERT_OK(tally.post_next(ex_, base));
  EXPECT_EQ(download(), tally.image());
  EXPECT_EQ(counters_of(ex_).relaunches, relaunches + 1);
}

TEST_P(OnPersistent, NorBesideOneThatIsNeverIdle) {
  const ScopedSetting idle(kIdle, kLongest);
  reopen(params());
  Tally tally;
  uint8_t* base = upload(tally.image());
  std::atomic<bool> stop{false};
  std::thread poster([&] {
    while (!stop && tally.post_next(ex_, base) == SHEAF_OK) must(sheaf_sync(ex_));
  });
  EXPECT_TRUE(eventually([&] { return counters_of(ex_).relaunches != 0; }));
  driver_->allocate_and_free();
  driver_->launch_new_kernel(stream_);
  driver_->synchronize_device();
  stop = true;
  poster.join();
  EXPECT_EQ(download(), tally.image());
}

// The pauses straddle the moment at which the kernel leaves.
TEST_P(OnPersistent, APostRacesTheExit) {
  const int posts = GetParam().vendor == "sim" ? 1000 : 25'000;
  for (const auto& [variable, microseconds] :
       {std::pair{kIdle, "1"}, {kIdle, "20"}, {kIdle, "60"}, {kLifetime, "100"}}) {
    const ScopedSetting setting(variable, microseconds);
    reopen(params());
    Random random = seeded_random();
    Tally tally(variable == kIdle ? 16 : 2100);
    uint8_t* base = upload(tally.image());
    for (int i = 0; i < posts; ++i) {
      ASSERT_OK(tally.post_next(ex_, base));
      if (random() % 4 != 0) must(sheaf_sync(ex_));
      const auto until =
          std::chrono::steady_clock::now() + std::chrono::microseconds(random() % 80);
      while (std::chrono::steady_clock::now() < until) continue;
    }
    EXPECT_TRUE(download() == tally.image()) << variable << "=" << microseconds;
    EXPECT_EQ(counters_of(ex_).resident_tasks, static_cast<uint64_t>(posts));
    EXPECT_GT(counters_of(ex_).relaunches, 0U);
  }
}

TEST_P(OnPersistent, AnyNumberOfBlocks) {
  Random random = seeded_random();
  for (const unsigned blocks : {1, 3, 7, 1000}) {
    sheaf_executor_params_t chosen = params();
    chosen.workers = blocks;
    reopen(chosen);
    Tally tally(between(random, 2100, 8000));
    uint8_t* base = upload(tally.image());
    for (int i = 0; i < 12; ++i) ASSERT_OK(tally.post_next(ex_, base));
    EXPECT_TRUE(download() == tally.image()) << blocks;
    EXPECT_EQ(counters_of(ex_).resident_tasks, 12U);
  }
}

TEST_P(OnPersistent, BadSettingsAreNamed) {
  const sheaf_executor_params_t chosen = params();
  for (const char* value : {"0", "-5", "1ms", "1.5", "10000001", "99999999999999999999999"}) {
    const ScopedSetting setting(kIdle, value);
    sheaf_executor_t* ex = nullptr;
    EXPECT_INVALID(sheaf_executor_create(&chosen, &ex),
                   std::string(kIdle) + " is \"" + value + "\"; it must be a whole number from 1");
  }
}

}  // namespace
}  // namespace sheaf::test
