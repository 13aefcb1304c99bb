// What only the simulator can show of the executor thread on a GPU, and of the persistent kernel.
#include <array>
#include <future>
#include <thread>

#include "config.h"
#include "sim/fixture.h"
#include "support/stripes.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

class Engines : public Simulator, public testing::WithParamInterface<sheaf_mode_t> {};

INSTANTIATE_TEST_SUITE_P(, Engines, testing::Values(SHEAF_MODE_THREAD, SHEAF_MODE_PERSISTENT),
                         [](const auto& mode) {
                           return mode.param == SHEAF_MODE_THREAD ? "thread" : "persistent";
                         });

class HeldDefaultStream {
 public:
  HeldDefaultStream() {
    const auto wait = [open = open_] { EXPECT_TRUE(eventually([&] { return open->load(); })); };
    EXPECT_EQ(simLaunch(wait, 1, 1, nullptr), simSuccess);
  }
  HeldDefaultStream(const HeldDefaultStream&) = delete;
  HeldDefaultStream& operator=(const HeldDefaultStream&) = delete;
  ~HeldDefaultStream() { open(); }

  void open() { *open_ = true; }

 private:
  const std::shared_ptr<std::atomic<bool>> open_ = std::make_shared<std::atomic<bool>>(false);
};

// Goes through every kind of work, and stops at the first failure.
class Scenario {
 public:
  sheaf_status_t run(sheaf_executor_t* ex) {
    uint8_t* base = memory_.data();
    const std::vector<const void*> list(SHEAF_SOURCES_BY_VALUE + 2, base + 1);
    const sheaf_copy_item_t pair[] = {{base + 1, base, 1}, {base + 2, base, 1}};
    sheaf_gate_t* gate = nullptr;
    sheaf_ticket_t ticket = 0;
    const std::function<sheaf_status_t()> steps[] = {
        [&] { return sheaf_copy_batch(ex, pair, 2); },
        [&] { return sheaf_mark(ex, &ticket); },
        [&] { return sheaf_stream_wait_ticket(ex, nullptr, ticket); },
        [&] { return sheaf_gate_create(ex, nullptr, &gate); },
        [&] { return sheaf_executor_wait_stream(ex, nullptr); },
        [&] {
          return sheaf_reduce(ex, base + 3, list.data(), list.size(), 1, SHEAF_INT8, SHEAF_BOR, 1);
        },
        [&] {
          return sheaf_encode(ex, mirror_, std::array<void*, 2>{base, base + 6}.data(), 1);
        },
        [&] { return sheaf_gate_open(gate); },
        [&] { return sheaf_sync(ex); },
        [&] { return sheaf_copy(ex, base + 4, base + 3, 1); },
        [&] { return sheaf_mem_copy(ex, base + 5, base + 4, 1); },
    };
    sheaf_status_t status = SHEAF_OK;
    for (const auto& step : steps) status = status == SHEAF_OK ? step() : status;
    sheaf_gate_destroy(gate);
    return status;
  }

  bool is_complete() const { return memory_ == Bytes(7, 9); }

 private:
  Bytes memory_ = {9, 0, 0, 0, 0, 0, 0};
  const Code mirror_{1, 1};
};

// Any kernel's loading may fail, and is tried again by the next executor.
TEST_F(Simulator, APreloadThatFailsIsRepeated) {
  for (const long calls : {2, 100, 300, 360}) {
    sim::fail_after(calls, simErrorNoKernelImageForDevice);
    EXPECT_ERROR(create(SHEAF_MODE_THREAD, 0, 1), SHEAF_ERR_UNSUPPORTED, "architecture list");
  }
  EXPECT_OK(create(SHEAF_MODE_THREAD, 0, 1));
}

TEST_P(Engines, EachRuntimeCallFailsInTurn) {
  ASSERT_OK(create(SHEAF_MODE_THREAD));  // loads the kernels, which happens once
  for (const simError_t error : {simErrorUnknown, simErrorMemoryAllocation}) {
    int reported = 0;
    // The number of calls varies a little with timing, so the sweep goes on past its first miss.
    for (long call = 0, misses = 0; misses < 10; ++call) {
      SCOPED_TRACE(call);
      sheaf_executor_destroy(std::exchange(ex_, nullptr));
      Scenario scenario;
      sim::fail_after(call, error);
      sheaf_status_t status = create(GetParam());
      if (status == SHEAF_OK) status = scenario.run(ex_);
      const std::string message = sheaf_last_error();
      const sheaf_status_t at_end = sheaf_executor_destroy(std::exchange(ex_, nullptr));
      const bool missed = sim::failure_is_pending();
      sim::fail_after(-1, simSuccess);
      simDeviceSynchronize();

      misses += missed ? 1 : 0;
      reported += status != SHEAF_OK ? 1 : 0;
      EXPECT_TRUE(!missed || (status == SHEAF_OK && at_end == SHEAF_OK));
      EXPECT_TRUE(status != SHEAF_OK || scenario.is_complete()) << "failed work was reported done";
      EXPECT_TRUE(status == SHEAF_OK || message.find("simulated") != std::string::npos) << message;
      EXPECT_EQ(sim::live_resources(), 0);
    }
    EXPECT_GT(reported, 35);
  }
}

TEST_P(Engines, AFaultWakesEveryWaiterAndPoster) {
  ASSERT_OK(create(GetParam(), 2));
  uint8_t bytes[2] = {};
  sim::fence({{bytes, 1}});
  const auto failure_of = [](auto call) {
    return std::async(std::launch::async,
                      [call] { return bool{gives(call(), SHEAF_ERR_DEVICE, "illegal address")}; });
  };
  const auto post = [&] { return sheaf_copy(ex_, bytes + 1, bytes, 1); };

  HeldDefaultStream hold;
  ASSERT_OK(sheaf_executor_wait_stream(ex_, nullptr));
  ASSERT_OK(post());
  const sheaf_ticket_t ticket = mark(ex_);
  std::future<bool> sleepers[] = {
      failure_of([&] { return sheaf_wait(ex_, ticket, -1); }),
      failure_of([&] { return sheaf_wait(ex_, ticket, INT32_MAX); }),
      failure_of([&] { return sheaf_sync(ex_); }), failure_of([&] {
        return settled([&] { return post() == SHEAF_OK ? SHEAF_IN_PROGRESS : post(); });
      })};
  EXPECT_TRUE(eventually([&] { return counters_of(ex_).queue_waits != 0; }));
  EXPECT_EQ(sheaf_wait(ex_, ticket, 20), SHEAF_ERR_TIMEOUT);  // long enough for them to sleep
  hold.open();
  for (auto& sleeper : sleepers) EXPECT_TRUE(sleeper.get());
  EXPECT_ERROR(sheaf_test(ex_, 0), SHEAF_ERR_DEVICE, "illegal address");
  EXPECT_ERROR(sheaf_executor_destroy(std::exchange(ex_, nullptr)), SHEAF_ERR_DEVICE, "illegal");
}

TEST_P(Engines, ATaskThatFaultsIsNeverReportedDone) {
  uint8_t bytes[2] = {};
  for (const bool waits : {true, false}) {
    ASSERT_OK(create(GetParam()));
    sim::fence({{bytes, 1}});
    ASSERT_OK(sheaf_copy(ex_, bytes + 1, bytes, 1));
    if (waits) {
      EXPECT_ERROR(sheaf_sync(ex_), SHEAF_ERR_DEVICE, "illegal address");
    }
    EXPECT_ERROR(sheaf_executor_destroy(std::exchange(ex_, nullptr)), SHEAF_ERR_DEVICE, "illegal");
    sim::reset();
  }
}

TEST_P(Engines, AStreamOfAnotherDeviceIsRefused) {
  simStream_t stream = nullptr;
  ASSERT_OK(create(GetParam()));
  simSetDevice(1);
  ASSERT_EQ(simStreamCreateWithFlags(&stream, 0), simSuccess);
  simSetDevice(0);
  EXPECT_INVALID(sheaf_executor_wait_stream(ex_, stream), "must be a stream of device 0");
  EXPECT_OK(sheaf_sync(ex_));
  simStreamDestroy(stream);
}

TEST_F(Simulator, AGateIsRefusedWhereLaunchesBlock) {
  ASSERT_OK(create());
  sheaf_gate_t* gate = nullptr;
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_ERROR(sheaf_gate_create(ex_, nullptr, &gate), SHEAF_ERR_UNSUPPORTED, "LAUNCH_BLOCKING");
  unsetenv("CUDA_LAUNCH_BLOCKING");  // NOLINT(concurrency-mt-unsafe)
}

TEST_P(Engines, MappedMemoryStreamsAndEventsAreReused) {
  long mapped = 0;
  long streams = 0;
  for (int round = 0; round < 30; ++round) {
    ASSERT_OK(create(GetParam(), 4));
    for (int i = 0; i < 20; ++i) ASSERT_OK(Scenario().run(ex_));
    EXPECT_LE(sim::live_resources(), 8);  // an event or two for each entry
    ASSERT_OK(sheaf_executor_destroy(std::exchange(ex_, nullptr)));
    if (round == 0) mapped = sim::mapped_allocations();
    if (round == 0) streams = sim::live_streams();
  }
  EXPECT_EQ(sim::live_streams(), streams);
  EXPECT_EQ(sim::mapped_allocations(), mapped);
}

// The thread is held inside a runtime call while the posts pile up.
TEST_F(Simulator, TheThreadMergesSeparatePosts) {
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  Bytes memory(31);
  memory[30] = 5;
  HeldDefaultStream hold;
  std::thread loader([&] { simLoadKernel(&memory); });
  EXPECT_TRUE(eventually([&] { return sim::is_loading_a_kernel(); }));
  for (size_t i = 0; i < 30; ++i) EXPECT_OK(sheaf_copy(ex_, &memory[i], &memory[30], 1));
  hold.open();
  loader.join();
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory, Bytes(31, 5));
  EXPECT_LE(counters_of(ex_).launches, 2U);
}

TEST_F(Simulator, CoarseMemoryTakesAnOrdinaryLaunchInOrder) {
  Bytes memory = {4, 0, 0, 0, 0};
  sim::make_coarse({&memory[2], 1});
  ASSERT_OK(create(SHEAF_MODE_PERSISTENT));
  for (size_t i = 0; i < 3; ++i) ASSERT_OK(sheaf_copy(ex_, &memory[i + 1], &memory[i], 1));
  ASSERT_OK(sheaf_sync(ex_));
  ASSERT_OK(sheaf_copy(ex_, &memory[4], &memory[3], 1));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory, Bytes(5, 4));
  EXPECT_EQ(counters_of(ex_).resident_tasks, 2U);
}

TEST_F(Simulator, ADeviceWithAWatchdogGetsNoPersistentKernel) {
  sim::add_watchdog();
  ASSERT_OK(create(SHEAF_MODE_PERSISTENT));
  Tally tally;
  Bytes memory = tally.image();
  ASSERT_OK(tally.post_next(ex_, memory.data()));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory, tally.image());
  EXPECT_EQ(counters_of(ex_).resident_tasks, 0U);
}

// Only a batch that has launched nothing can be refused.
TEST_F(Simulator, ADirectBatchThatFailsHalfWayIsAFailureOfTheExecutor) {
  ASSERT_OK(create());
  Bytes memory = {4, 0, 0};
  const sheaf_copy_item_t chain[] = {{&memory[1], &memory[0], 1}, {&memory[2], &memory[1], 1}};
  sim::fail_after(1, simErrorMemoryAllocation);
  EXPECT_ERROR(sheaf_copy_batch(ex_, chain, 2), SHEAF_ERR_NO_MEMORY, "launch");
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_EQ(memory, (Bytes{4, 0, 0}));
  sim::fail_after(2, simErrorMemoryAllocation);
  EXPECT_ERROR(sheaf_copy_batch(ex_, chain, 2), SHEAF_ERR_DEVICE, "launch");
  EXPECT_ERROR(sheaf_sync(ex_), SHEAF_ERR_DEVICE, "launch");
  simDeviceSynchronize();
}

}  // namespace
}  // namespace sheaf::test
