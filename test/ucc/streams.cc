// The GPU components' events, and their triggered mode.
#include "support/hold.h"
#include "ucc/fixture.h"

namespace sheaf::test {
namespace {

using Words = std::vector<int32_t>;

TEST_P(OnGpuComponent, OrdinaryModeIsReadyAtOnce) {
  EXPECT_EQ(calls().status(executor_), 2);
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  EXPECT_EQ(calls().status(executor_), 0);
  ASSERT_EQ(calls().stop(executor_), 0);
  EXPECT_EQ(calls().status(executor_), 2);
}

TEST_P(OnGpuComponent, ATriggeredCollectiveTakesItsPlaceInTheStream) {
  for (int round = 0; round < 3; ++round) {
    int32_t* words = upload(Words{0, 2, 0, 40, -1});
    StreamHold earlier(*driver_, stream_);
    driver_->copy(stream_, words, words + 3, 4);
    ASSERT_EQ(calls().start(executor_, stream_), 0);
    driver_->copy(stream_, words + 4, words + 2, 4);
    EXPECT_EQ(calls().status(executor_), 1);
    earlier.open();
    EXPECT_EQ(settled([&] { return calls().status(executor_); }), 0);
    EXPECT_EQ(run(sum_of_words(words)), 0);
    EXPECT_EQ(download_words(), (Words{40, 2, 42, 40, -1}));
    EXPECT_EQ(calls().stop(executor_), 0);
    EXPECT_EQ(calls().status(executor_), 2);
    driver_->synchronize(stream_);
    EXPECT_EQ(download_words()[4], 42);
  }
}

TEST_P(OnGpuComponent, WithFewQueuesATriggeredCollectiveGoesToStock) {
  int32_t* words = upload(Words{1, 2, 0});
  {
    const ScopedSetting queues("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    if (driver_->has_queues_for(1)) GTEST_SKIP() << "this runtime has queues for each priority";
    const std::string said = printed_by([&] {
      for (int round = 1; round <= 2; ++round) {
        EXPECT_EQ(calls().start(executor_, stream_), 0);
        EXPECT_EQ(mock_ucc::held_stream, stream_);
        EXPECT_EQ(calls().status(executor_), 0);
        EXPECT_EQ(run(sum_of_words(words)), 0);
        EXPECT_EQ(mock_ucc::tasks_taken, round);
        EXPECT_EQ(calls().stop(executor_), 0);
        EXPECT_EQ(mock_ucc::held_stream, nullptr);
        EXPECT_EQ(calls().status(executor_), 2);
      }
    });
    EXPECT_TRUE(says_once(said, "left to UCC's own component: the number of hardware queues is 1"));
    EXPECT_EQ(download_words()[2], 0);
    // An ordinary collective is still Sheaf's.
    ASSERT_EQ(calls().start(executor_, nullptr), 0);
    EXPECT_EQ(run(sum_of_words(words)), 0);
    EXPECT_EQ(calls().stop(executor_), 0);
  }
  EXPECT_EQ(download_words()[2], 3);
}

TEST_P(OnGpuComponent, ABarrierOnlyHoldsTheStream) {
  const ucc::EventCalls& events = component_->calls().event;
  void* later = nullptr;
  ASSERT_EQ(events.create(&later), 0);
  ucc::Executor* barrier = create(3, 0);
  ASSERT_EQ(calls().start(barrier, stream_), 0);
  EXPECT_EQ(events.record(stream_, later), 0);
  EXPECT_EQ(settled([&] { return calls().status(barrier); }), 0);
  EXPECT_EQ(run(sum_of_words(upload(Words{1, 2, 0}))), 0);  // another collective goes on
  EXPECT_EQ(events.test(later), 1);
  EXPECT_EQ(calls().stop(barrier), 0);
  EXPECT_EQ(settled([&] { return events.test(later); }), 0);
  EXPECT_EQ(calls().destroy(barrier), 0);
  EXPECT_EQ(events.destroy(later), 0);
}

TEST_P(OnGpuComponent, TheStreamGoesOnAfterAFailureOrWithNoStop) {
  ucc::Executor* abandoned = create();
  ASSERT_EQ(calls().start(abandoned, stream_), 0);
  ASSERT_EQ(calls().destroy(abandoned), 0);
  ASSERT_EQ(calls().start(executor_, stream_), 0);
  ASSERT_EQ(settled([&] { return calls().status(executor_); }), 0);
  ucc::TaskArguments unsound = sum_of_words(upload(Words{0, 1, 0}));
  unsound.strided.dst = nullptr;
  printed_by([&] { EXPECT_EQ(run(unsound), -3); });
  EXPECT_EQ(calls().stop(executor_), -3);
  driver_->synchronize(stream_);
}

TEST_P(OnGpuComponent, StopWaitsForTasksThatWereNeverTested) {
  int32_t* words = upload(Words{0, 1, 0});
  ucc::TaskArguments task = sum_of_words(words);
  task.strided.first = task.strided.dst;
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  for (int i = 0; i < 100; ++i) {
    ucc::Task* posted = nullptr;
    ASSERT_EQ(calls().post(executor_, &task, &posted), 0);
    ASSERT_EQ(calls().release(posted), 0);
  }
  ASSERT_EQ(calls().stop(executor_), 0);
  EXPECT_EQ(download_words()[2], 100);
}

TEST_P(OnGpuComponent, AnEventStartsWithTheVendorsOwn) {
  const ucc::EventCalls& events = component_->calls().event;
  void *first = nullptr, *second = nullptr;
  ASSERT_EQ(events.create(&first), 0);
  ASSERT_EQ(events.create(&second), 0);
  void* other = driver_->create_stream();
  {
    const StreamHold hold(*driver_, stream_);
    EXPECT_EQ(events.record(stream_, first), 0);
    driver_->wait_for_event(other, *static_cast<void**>(first));
    EXPECT_EQ(events.record(other, second), 0);
    EXPECT_EQ(events.test(first), 1);
    EXPECT_EQ(events.test(second), 1);
  }
  EXPECT_EQ(settled([&] { return events.test(second); }), 0);
  EXPECT_EQ(events.test(first), 0);
  EXPECT_EQ(events.destroy(first), 0);
  EXPECT_EQ(events.destroy(second), 0);
  driver_->destroy_stream(other);
}

TEST_P(OnGpuComponent, AnExecutorTakesTheCurrentDevice) {
  int devices = 0, current = -1;
  ASSERT_OK(sheaf_device_count(backend_, &devices));
  if (devices < 2) GTEST_SKIP() << "there is one device";
  driver_->set_device(1);
  EXPECT_OK(sheaf_current_device(backend_, &current));
  void* stream = driver_->create_stream();
  ucc::Executor* second = create();
  driver_->set_device(0);
  EXPECT_EQ(current, 1);
  EXPECT_EQ(calls().start(second, stream), 0);
  printed_by([&] { EXPECT_LT(calls().start(executor_, stream), 0); });
  EXPECT_EQ(calls().stop(second), 0);
  EXPECT_EQ(calls().destroy(second), 0);
  driver_->destroy_stream(stream);
}

}  // namespace
}  // namespace sheaf::test
