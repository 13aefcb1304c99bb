// Graph capture and replay.
#include "config.h"
#include "support/hold.h"
#include "support/place.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

TEST_P(OnGpuStream, AGraphReplaysOnFreshData) {
  Random random = seeded_random();
  for (Trial trial : {Trial(SHEAF_BFLOAT16, SHEAF_AVG, 3, 4000, Layout::kListed),
                      Trial(SHEAF_INT32, SHEAF_SUM, SHEAF_SOURCES_BY_VALUE, 700, Layout::kListed),
                      Trial(SHEAF_INT64, SHEAF_SUM, 300, 400, Layout::kStrided)}) {
    trial.skew(random).alpha = 0.25;
    uint8_t* base = upload(trial.image);
    // The executor is created and destroyed inside the capture, as a collective would do it.
    const auto replay = driver_->capture(stream_, [&] {
      sheaf_executor_params_t params = params_for(GetParam());
      params.stream = stream_;
      sheaf_executor_t* brief = nullptr;
      ASSERT_OK(sheaf_executor_create(&params, &brief));
      EXPECT_OK(trial.post(brief, base));
      EXPECT_OK(sheaf_executor_destroy(brief));
    });
    EXPECT_TRUE(download() == trial.image) << "capture ran the task";
    for (int round = 0; round < 3; ++round) {
      ASSERT_EQ(upload(trial.fill(random).image), base);
      replay();
      EXPECT_TRUE(trial.matches(download(), trial.expected()));
    }
  }
}

TEST_P(OnGpuStream, AGraphReplaysABatch) {
  uint8_t* base = upload({1, 2, 0, 0});
  const auto replay = driver_->capture(stream_, [&] {
    const sheaf_copy_item_t items[] = {{base + 2, base + 1, 1}, {base + 3, base, 1}};
    EXPECT_OK(sheaf_copy_batch(ex_, items, 2));
  });
  EXPECT_EQ(download(), (Bytes{1, 2, 0, 0}));
  upload({3, 4, 0, 0});
  replay();
  EXPECT_EQ(download(), (Bytes{3, 4, 4, 3}));
}

TEST_P(OnGpuStream, RefusalsLeaveACaptureValid) {
  Random random = seeded_random();
  Trial too_long(SHEAF_INT32, SHEAF_SUM, SHEAF_SOURCES_BY_VALUE + 1, 100, Layout::kListed);
  uint8_t* base = upload(too_long.fill(random).image);
  Trial recordable = too_long;
  recordable.sources.resize(1);
  sheaf_ticket_t ticket = 0;
  ASSERT_OK(sheaf_mark(ex_, &ticket));

  const auto replay = driver_->capture(stream_, [&] {
    EXPECT_ERROR(too_long.post(ex_, base), SHEAF_ERR_UNSUPPORTED, "n_srcs is");
    EXPECT_ERROR(sheaf_mark(ex_, &ticket), SHEAF_ERR_UNSUPPORTED, "capture");
    EXPECT_ERROR(sheaf_test(ex_, ticket), SHEAF_ERR_UNSUPPORTED, "capture");
    EXPECT_ERROR(sheaf_wait(ex_, ticket, -1), SHEAF_ERR_UNSUPPORTED, "capture");
    EXPECT_ERROR(sheaf_sync(ex_), SHEAF_ERR_UNSUPPORTED, "capture");
    EXPECT_ERROR(sheaf_mem_copy(ex_, base, base + 64, 64), SHEAF_ERR_UNSUPPORTED, "capture");
    const std::vector<const void*> list(too_long.sources.size(), base + 64);
    const sheaf_reduce_item_t items[] = {{base, list.data(), 1, 1},
                                         {base, list.data(), list.size(), 1}};
    EXPECT_ERROR(sheaf_reduce_batch(ex_, items, 2, SHEAF_INT8, SHEAF_SUM, 1), SHEAF_ERR_UNSUPPORTED,
                 "n_srcs is");
    EXPECT_OK(recordable.post(ex_, base));
  });
  replay();
  EXPECT_OK(sheaf_wait(ex_, ticket, -1));
  EXPECT_TRUE(recordable.matches(download(), recordable.expected()));
}

TEST_P(OnGpu, WorkBesideACaptureLeavesItValid) {
  Random random = seeded_random();
  Trial trial(SHEAF_INT32, SHEAF_MAX, SHEAF_SOURCES_BY_VALUE + 1, 100, Layout::kListed);
  uint8_t* base = upload(trial.fill(random).image);
  void* other = driver_->create_stream();
  EXPECT_NO_THROW(driver_->capture(other, [&] {
    sheaf_ticket_t ticket = 0;
    driver_->copy(other, base, base + 64, 64);
    EXPECT_OK(trial.post(ex_, base));
    EXPECT_OK(sheaf_mark(ex_, &ticket));
    EXPECT_OK(sheaf_wait(ex_, ticket, -1));
    EXPECT_OK(sheaf_sync(ex_));
    reopen(params());
  }));
  driver_->destroy_stream(other);
  EXPECT_TRUE(trial.matches(download(), trial.expected()));
}

// The stream has work that is unfinished when its capture begins.
TEST_P(OnGpu, AStreamMayBeginACaptureRightAfterItIsWaitedFor) {
  void* other = driver_->create_stream();
  uint8_t* base = upload({5, 0, 0, 0});
  ASSERT_OK(sheaf_copy(ex_, base, base, 1));  // a kernel's first launch may wait for the device
  ASSERT_OK(sheaf_sync(ex_));
  sheaf_event_t* event = nullptr;
  ASSERT_OK(sheaf_event_create(ex_, &event));
  for (uint8_t round = 0; round < 20; ++round) {
    upload({round, 0, 0, 0});
    const StreamHold hold(*driver_, other);
    driver_->copy(other, base + 1, base, 1);
    ASSERT_OK(sheaf_event_record(event, other));
    ASSERT_OK(sheaf_executor_wait_stream(ex_, other));
    EXPECT_NO_THROW(driver_->capture(other, [&] {
      driver_->copy(other, base + 3, base, 1);
      // HIP cannot tell, and says so.
      const sheaf_status_t status = sheaf_event_test(event);
      EXPECT_TRUE(status == SHEAF_IN_PROGRESS || gives(status, SHEAF_ERR_UNSUPPORTED, "capture"));
      EXPECT_OK(sheaf_copy(ex_, base + 2, base + 1, 1));
      hold.open();
      EXPECT_EQ(download(), (Bytes{round, round, round, 0}));
    }));
    EXPECT_OK(sheaf_event_test(event));
  }
  driver_->destroy_stream(other);
  EXPECT_OK(sheaf_event_test(event));
  EXPECT_OK(sheaf_event_destroy(event));
}

TEST_P(OnGpu, AnotherThreadsCapturesFailNoExecutor) {
  void* other = driver_->create_stream();
  Tally tally(3000);
  uint8_t* base = upload(tally.image());
  std::atomic<bool> is_done{false};
  std::thread capturer([&] {
    EXPECT_TRUE(eventually([&] {
      const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
      EXPECT_NO_THROW(driver_->capture(other, pause));
      return is_done.load();
    }));
  });
  for (int i = 0; i < 200; ++i) {
    EXPECT_OK(tally.post_next(ex_, base));
    EXPECT_TRUE(i % 10 != 0 || download() == tally.image());
    if (i % 50 == 0) reopen(params());
  }
  is_done = true;
  capturer.join();
  driver_->destroy_stream(other);
  EXPECT_TRUE(download() == tally.image());
}

}  // namespace
}  // namespace sheaf::test
