// Few hardware queues, and the ways in which ROCm differs from CUDA.
#include <memory>

#include "sim/fixture.h"
#include "sim/platform.h"
#include "support/setting.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

constexpr const char* kConnections = "CUDA_DEVICE_MAX_CONNECTIONS";

class Platforms : public Simulator {
 protected:
  void TearDown() override {
    for (sheaf_gate_t* gate : gates_) sheaf_gate_destroy(gate);
    *is_open_ = true;
    for (simStream_t stream : streams_) simStreamDestroy(stream);
    simGetLastError();
    Simulator::TearDown();
  }

  simStream_t new_stream(int priority = 0) {
    EXPECT_EQ(simStreamCreateWithPriority(&streams_.emplace_back(), 0, priority), simSuccess);
    return streams_.back();
  }

  sheaf_status_t gate(simStream_t stream) {
    return sheaf_gate_create(ex_, stream, &gates_.emplace_back());
  }

  // Holds the stream until the test ends or opens it, with something queued behind.
  void block(simStream_t stream) {
    const auto wait = [is_open = is_open_] {
      EXPECT_TRUE(eventually([&] { return is_open->load(); }));
    };
    EXPECT_EQ(simLaunch(wait, 1, 1, stream), simSuccess);
    EXPECT_EQ(simLaunch([] {}, 1, 1, stream), simSuccess);
  }

  // Whether a launch on the stream is still unfinished after a while in which it could have run.
  static bool is_stuck(simStream_t stream) {
    EXPECT_EQ(simLaunch([] {}, 1, 1, stream), simSuccess);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return simStreamQuery(stream) == simErrorNotReady;
  }

  static bool runs(simStream_t stream) {
    return simLaunch([] {}, 1, 1, stream) == simSuccess &&
           simStreamSynchronize(stream) == simSuccess;
  }

  const std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(false);
  std::vector<simStream_t> streams_;
  std::vector<sheaf_gate_t*> gates_;
};

// ---- The simulator's own rules ----

TEST_F(Platforms, BlockedStreamsUseUpTheQueues) {
  const ScopedSetting queues(kConnections, "2");
  simStream_t first = new_stream(), second = new_stream(), third = new_stream(-1);
  block(first);
  EXPECT_TRUE(runs(third));
  block(second);
  EXPECT_TRUE(is_stuck(third));
}

TEST_F(Platforms, OnRocmEachPriorityHasFourQueues) {
  sim::set_platform({true});
  for (int i = 0; i < 5; ++i) new_stream(-1);
  simStream_t low = new_stream(1);
  block(streams_[0]);
  EXPECT_TRUE(runs(low) && runs(streams_[3]));
  EXPECT_TRUE(is_stuck(streams_[4]));
}

TEST_F(Platforms, CreatingAStreamWaitsForTheDevice) {
  block(nullptr);
  std::thread creator([&] {
    new_stream();
    EXPECT_TRUE(*is_open_);
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  *is_open_ = true;
  creator.join();
}

// ---- Gates ----

TEST_F(Platforms, AGateIsRefusedUnderMpsUnlessItHasMoreQueues) {
  sim::set_platform({false, sim::FineGrained::kGranted, true});
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  EXPECT_ERROR(gate(nullptr), SHEAF_ERR_UNSUPPORTED, "hardware queues is 2 under MPS");
  const ScopedSetting queues(kConnections, "3");
  EXPECT_OK(gate(nullptr));
  EXPECT_OK(sheaf_gate_open(gates_.back()));
  simDeviceSynchronize();
}

TEST_F(Platforms, GatesLeaveQueuesForTasks) {
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  for (int i = 0; i < 8; ++i) new_stream();
  for (int i = 0; i < 6; ++i) {
    ASSERT_OK(gate(streams_[i]));
    ASSERT_OK(gate(streams_[i]));  // which stops the queue, and needs no other
  }
  block(streams_[7]);
  EXPECT_ERROR(gate(streams_[6]), SHEAF_ERR_UNSUPPORTED, "with 6 other streams gated");
  Bytes memory = {4, 0};
  ASSERT_OK(sheaf_copy(ex_, &memory[1], memory.data(), 1));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory[1], 4);

  ASSERT_OK(sheaf_gate_open(gates_[0]));
  EXPECT_ERROR(gate(streams_[6]), SHEAF_ERR_UNSUPPORTED, "at least 9");
  ASSERT_OK(sheaf_gate_open(gates_[1]));
  EXPECT_OK(gate(streams_[6]));
}

// Sheaf's streams are made once for a device, under the platform of that moment. So this test has a
// process of its own.
TEST_F(Platforms, OnRocmAFrameworksStreamsNeverShareAQueueWithOurs) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto gate_every_queue = [&] {
    alarm(kMaxWait.count());
    sim::set_platform({true});
    must(create(SHEAF_MODE_PERSISTENT));
    for (int i = 0; i < 16; ++i) new_stream(i % 2 == 0 ? 0 : -1);
    simStream_t low = new_stream(1);
    for (int i = 0; i < 16; ++i) must(gate(streams_[i]));
    Bytes memory = {4, 0, 0};
    must(sheaf_copy(ex_, &memory[1], memory.data(), 1));
    must(sheaf_mem_copy(ex_, &memory[2], &memory[1], 1));
    _exit(memory[2] == 4 && gives(gate(low), SHEAF_ERR_UNSUPPORTED, "lowest priority") ? 0 : 1);
  };
  EXPECT_EXIT(gate_every_queue(), testing::ExitedWithCode(0), "");
}

// ---- ROCm's memory and captures ----

TEST_F(Platforms, WithNoFineGrainedMemoryTasksTakeOrdinaryLaunches) {
  using sim::FineGrained;
  for (const auto answer :
       {FineGrained::kGranted, FineGrained::kRefused, FineGrained::kSilentlyCoarse}) {
    sim::set_platform({true, answer});
    ASSERT_OK(create(SHEAF_MODE_PERSISTENT));
    Tally tally;
    Bytes image = tally.image();
    void* memory = nullptr;
    ASSERT_OK(sheaf_mem_alloc(ex_, image.size(), &memory));
    EXPECT_EQ(simGetLastError(), simSuccess) << "the application would take it for its own";
    ASSERT_OK(sheaf_mem_copy(ex_, memory, image.data(), image.size()));
    for (int i = 0; i < 10; ++i) ASSERT_OK(tally.post_next(ex_, static_cast<uint8_t*>(memory)));
    ASSERT_OK(sheaf_mem_copy(ex_, image.data(), memory, image.size()));
    EXPECT_EQ(image, tally.image());
    EXPECT_EQ(counters_of(ex_).resident_tasks, answer == FineGrained::kGranted ? 10U : 0U);
    ASSERT_OK(sheaf_mem_free(ex_, memory));
    ASSERT_OK(sheaf_executor_destroy(std::exchange(ex_, nullptr)));
  }
}

TEST_F(Platforms, AQueryThatACaptureRefusesIsAskedAgain) {
  ASSERT_OK(create());
  const sheaf_ticket_t ticket = mark(ex_);
  simDeviceSynchronize();
  sim::fail_after(2, simErrorStreamCaptureUnsupported);
  EXPECT_EQ(sheaf_test(ex_, ticket), SHEAF_IN_PROGRESS);
  EXPECT_OK(sheaf_test(ex_, ticket));
}

// The engine is full, so its thread comes to the wait only after the capture has begun.
TEST_F(Platforms, OnRocmAWaitThatACaptureOvertakesFollowsIt) {
  sim::set_platform({true});
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  simStream_t held = new_stream(), captured = new_stream(-1);
  Bytes memory = {0, 1};
  const void* srcs[] = {memory.data(), &memory[1]};
  const std::vector<sheaf_reduce_item_t> chain(200, {memory.data(), srcs, 2, 1});
  block(held);
  ASSERT_OK(sheaf_executor_wait_stream(ex_, held));
  ASSERT_OK(sheaf_reduce_batch(ex_, chain.data(), chain.size(), SHEAF_UINT8, SHEAF_SUM, 1));
  const sheaf_ticket_t before = mark(ex_);
  ASSERT_OK(sheaf_executor_wait_stream(ex_, captured));

  simGraph_t graph = nullptr;
  ASSERT_EQ(simStreamBeginCapture(captured, simStreamCaptureModeGlobal), simSuccess);
  *is_open_ = true;
  EXPECT_OK(sheaf_wait(ex_, before, -1));
  EXPECT_EQ(sheaf_wait(ex_, mark(ex_), 20), SHEAF_ERR_TIMEOUT);
  EXPECT_EQ(simStreamEndCapture(captured, &graph), simSuccess);
  simGraphDestroy(graph);
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory[0], 200);
}

}  // namespace
}  // namespace sheaf::test
