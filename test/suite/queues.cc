// What every executor with a queue promises.
#include <future>

#include "config.h"
#include "support/hold.h"
#include "support/oracle.h"
#include "support/place.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

sheaf_executor_params_t with_depth(sheaf_executor_params_t params, unsigned depth,
                                   uint64_t flags = 0) {
  params.queue_depth = depth;
  params.flags = flags;
  return params;
}

TEST_P(OnQueue, TenTimesTheDepthWithTheConsumerHeld) {
  reopen(with_depth(params(), 8));
  Tally tally;
  uint8_t* base = upload(tally.image());
  std::atomic<int> posted{0};
  ExecutorHold hold(ex_, driver_, stream_);
  std::thread poster([&] {
    for (; posted < 80; ++posted) EXPECT_OK(tally.post_next(ex_, base));
  });
  EXPECT_TRUE(eventually([&] { return counters_of(ex_).queue_waits != 0; }));
  EXPECT_EQ(sheaf_wait(ex_, mark(ex_), 5), SHEAF_ERR_TIMEOUT);
  EXPECT_EQ(posted, 7);
  hold.open();
  poster.join();
  EXPECT_EQ(download(), tally.image());
}

TEST_P(OnQueue, AFullQueueRefusesANonblockingPost) {
  reopen(with_depth(params(), 5, SHEAF_NONBLOCKING));
  Tally tally;
  uint8_t* base = upload(tally.image());
  const std::vector<sheaf_copy_item_t> batch(100, {base, base, 4});
  const sheaf_ticket_t before = mark(ex_);
  ExecutorHold hold(ex_, driver_, stream_);
  for (int i = 0; i < 3; ++i) EXPECT_OK(tally.post_next(ex_, base));
  EXPECT_OK(sheaf_copy_batch(ex_, batch.data(), batch.size()));

  const sheaf_ticket_t after = mark(ex_);
  EXPECT_ERROR(tally.post_next(ex_, base), SHEAF_ERR_BUSY, "queue_depth 5");
  EXPECT_ERROR(sheaf_copy_batch(ex_, batch.data(), batch.size()), SHEAF_ERR_BUSY, "full");
  EXPECT_EQ(counters_of(ex_).queue_waits, 2U);
  EXPECT_EQ(mark(ex_), after);
  EXPECT_OK(sheaf_test(ex_, before));
  EXPECT_EQ(sheaf_test(ex_, after), SHEAF_IN_PROGRESS);
  for (const int timeout_ms : {0, 1, 3}) {
    EXPECT_ERROR(sheaf_wait(ex_, after, timeout_ms), SHEAF_ERR_TIMEOUT, "timeout_ms");
  }

  hold.open();
  EXPECT_OK(sheaf_wait(ex_, after, INT32_MAX));
  EXPECT_OK(tally.post_next(ex_, base));
  EXPECT_EQ(download(), tally.image());
}

TEST_P(OnQueue, EverySleepingWaiterWakes) {
  Tally tally;
  uint8_t* base = upload(tally.image());
  ExecutorHold hold(ex_, driver_, stream_);
  std::vector<std::future<sheaf_status_t>> waiters;
  for (int i = 0; i < 6; ++i) {
    EXPECT_OK(tally.post_next(ex_, base));
    waiters.push_back(std::async(std::launch::async, sheaf_wait, ex_, mark(ex_), -1));
  }
  EXPECT_EQ(sheaf_wait(ex_, mark(ex_), 20), SHEAF_ERR_TIMEOUT);  // long enough for them to sleep
  hold.open();
  for (auto& waiter : waiters) EXPECT_EQ(waiter.get(), SHEAF_OK);
}

TEST_P(OnQueue, EightPostersOnAQueueOfEight) {
  for (const uint64_t flags : {uint64_t{0}, SHEAF_NONBLOCKING}) {
    reopen(with_depth(params(), 8, flags));
    std::vector<Tally> tallies(8);
    const auto image = [&] {
      Bytes all;
      for (const Tally& tally : tallies) {
        for (const uint8_t byte : tally.image()) all.push_back(byte);
      }
      return all;
    };
    uint8_t* base = upload(image());
    std::vector<std::thread> posters;
    for (Tally& tally : tallies) {
      posters.emplace_back([this, &tally, base] {
        for (int i = 0; i < 500; ++i) {
          sheaf_status_t status = SHEAF_OK;
          EXPECT_TRUE(
              eventually([&] { return (status = tally.post_next(ex_, base)) != SHEAF_ERR_BUSY; }));
          EXPECT_OK(status);
          if (i % 97 == 0) must(sheaf_sync(ex_));
        }
      });
      base += Tally().image().size();
    }
    for (std::thread& poster : posters) poster.join();
    EXPECT_EQ(download(), image());
    EXPECT_EQ(counters_of(ex_).tasks, 4000U);
  }
}

TEST_P(OnQueue, DestroyFinishesPostedWork) {
  Tally tally(5000);
  uint8_t* base = upload(tally.image());
  for (int i = 0; i < 300; ++i) ASSERT_OK(tally.post_next(ex_, base));
  reopen(params());
  EXPECT_EQ(download(), tally.image());
}

TEST_P(OnQueue, CyclesOfStartPostAndStop) {
#if SHEAF_SANITIZED
  const int cycles = 1000;
#else
  const int cycles = driver_ == nullptr ? 100'000 : 1000;  // a GPU's streams are slow to make
#endif
  sheaf_executor_params_t brief = with_depth(params(), 1);
  brief.workers = 1;
  Tally tally;
  uint8_t* base = upload(tally.image());
  for (int cycle = 0; cycle < cycles; ++cycle) {
    reopen(brief);
    ASSERT_OK(tally.post_next(ex_, base));
  }
  EXPECT_EQ(download(), tally.image());
}

// The pauses straddle the moment at which the executor thread goes to sleep.
TEST_P(OnQueue, APostRacesTheThreadsSleep) {
  const auto spin = std::chrono::microseconds(driver_ == nullptr ? 100 : 1000);
  Tally tally;
  uint8_t* base = upload(tally.image());
  for (int i = 0; i < (driver_ == nullptr ? 4000 : 400); ++i) {
    ASSERT_OK(tally.post_next(ex_, base));
    ASSERT_OK(sheaf_sync(ex_));
    const auto until = std::chrono::steady_clock::now() + spin * (95 + i % 13) / 100;
    while (std::chrono::steady_clock::now() < until) continue;
  }
  EXPECT_EQ(download(), tally.image());
}

TEST_P(OnCpu, WorkersShareLargeTasksAndNotSmallOnes) {
  Random random = seeded_random();
  const auto split_tasks = [&] { return ex_ != nullptr ? counters_of(ex_).split_tasks : 0; };
  ASSERT_TRUE(agrees(Trial(SHEAF_INT8, SHEAF_SUM, 2, 32 << 10, Layout::kListed).fill(random)));
  EXPECT_EQ(split_tasks(), 0U);

  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    // The last piece is as short as one element, or anything up to a whole one.
    const size_t n_sources = between(random, 2, 40);
    const size_t count = (between(random, 600, 1200) << 10) / n_sources / oracle::size_of(dtype);
    Trial trial(dtype, SHEAF_PROD, n_sources, count, kLayouts[random() % 2]);
    trial.skew(random).fill(random);
    if (random() % 2 == 0) trial.dst = trial.sources[random() % n_sources];
    ASSERT_TRUE(agrees(trial));
  }
  Trial short_end(SHEAF_UINT8, SHEAF_SUM, 1000, 513, Layout::kListed);
  short_end.sources.resize(1600, short_end.sources[0]);
  ASSERT_TRUE(agrees(short_end.fill(random)));
  EXPECT_EQ(split_tasks(), GetParam().mode == SHEAF_MODE_THREAD ? 17U : 0U);
}

}  // namespace
}  // namespace sheaf::test
