// Order, tickets, threads and the memory helpers.
#include <thread>

#include "config.h"
#include "support/hold.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

TEST_P(OnPlace, TasksTakeEffectInOrder) {
  Random random = seeded_random();
  Trial trial(SHEAF_UINT32, SHEAF_SUM, 3, 3000, Layout::kListed);
  uint8_t* base = upload(trial.skew(random).fill(random).image);
  for (int step = 0; step < 60; ++step) {
    trial.op = step % 2 == 0 ? SHEAF_SUM : SHEAF_BXOR;
    trial.dst = trial.sources[step % 3];
    ASSERT_OK(trial.post(ex_, base));
    trial.image = trial.expected();
  }
  EXPECT_TRUE(trial.matches(download(), trial.image));
}

TEST_P(OnPlace, TicketsStayValid) {
  Random random = seeded_random();
  Trial trial(SHEAF_FLOAT32, SHEAF_SUM, 2, 5000, Layout::kStrided);
  uint8_t* base = upload(trial.fill(random).image);
  std::vector<sheaf_ticket_t> tickets(200);
  for (sheaf_ticket_t& ticket : tickets) {
    ASSERT_OK(sheaf_mark(ex_, &ticket));
    ASSERT_OK(trial.post(ex_, base));
  }
  ASSERT_OK(sheaf_wait(ex_, tickets.back(), -1));
  for (const sheaf_ticket_t ticket : tickets) {
    EXPECT_OK(sheaf_test(ex_, ticket));
    EXPECT_OK(sheaf_wait(ex_, ticket, 0));
  }
  EXPECT_OK(sheaf_sync(ex_));
}

TEST_P(OnPlace, BadTicketCalls) {
  sheaf_ticket_t ticket = 0;
  ASSERT_OK(sheaf_mark(ex_, &ticket));
  EXPECT_INVALID(sheaf_mark(ex_, nullptr), "ticket is NULL");
  EXPECT_INVALID(sheaf_wait(ex_, ticket, -2), "timeout_ms is -2");
  const sheaf_status_t never_issued = ex_ != nullptr ? SHEAF_ERR_INVALID_ARG : SHEAF_OK;
  EXPECT_ERROR(sheaf_test(ex_, ticket + 1), never_issued, "");
  EXPECT_ERROR(sheaf_wait(ex_, UINT64_MAX, -1), never_issued, "");
  EXPECT_OK(sheaf_wait(ex_, ticket, -1));
}

TEST_P(OnPlace, ThreadsShareAnExecutor) {
  constexpr size_t kThreads = 8;
  constexpr size_t kBytes = 3000;
  constexpr uint8_t kRounds = 100;
  Bytes image((kThreads + 1) * kBytes, 0);
  std::fill_n(image.begin(), kBytes, 1);
  uint8_t* ones = upload(image);
  std::vector<std::thread> threads;
  for (size_t t = 1; t <= kThreads; ++t) {
    threads.emplace_back([this, ones, sum = ones + t * kBytes] {
      for (int round = 0; round < kRounds; ++round) {
        sheaf_ticket_t ticket = 0;
        EXPECT_OK(
            sheaf_reduce_strided(ex_, sum, sum, ones, 1, 0, kBytes, SHEAF_UINT8, SHEAF_SUM, 1));
        EXPECT_OK(sheaf_mark(ex_, &ticket));
        if (round % 10 == 0) {
          EXPECT_OK(sheaf_wait(ex_, ticket, -1));
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::fill(image.begin() + kBytes, image.end(), kRounds);
  EXPECT_TRUE(download() == image);
}

TEST_P(OnExecutor, CountsTasksAndBytes) {
  uint8_t* base = upload(Bytes(1000));
  const sheaf_copy_item_t items[] = {{base, base + 100, 10}, {}, {base + 200, base + 300, 20}};
  EXPECT_OK(
      sheaf_reduce_strided(ex_, base, base, base + 400, 2, 100, 25, SHEAF_INT32, SHEAF_SUM, 1));
  EXPECT_OK(sheaf_copy(ex_, base, base + 500, 3));
  EXPECT_OK(sheaf_copy(ex_, base, base + 500, 0));
  EXPECT_INVALID(sheaf_copy(ex_, base, base + 1, 3), "overlaps");
  EXPECT_OK(sheaf_copy_batch(ex_, items, 3));
  ASSERT_OK(sheaf_sync(ex_));
  sheaf_counters_t counters = counters_of(ex_);
  EXPECT_EQ(counters.tasks, 4U);
  EXPECT_EQ(counters.bytes, 133U);
  EXPECT_EQ(counters.launches > 0, driver_ != nullptr);
  EXPECT_EQ(counters.queue_waits, 0U);

  EXPECT_INVALID(sheaf_executor_counters(nullptr, &counters), "ex is NULL");
  EXPECT_INVALID(sheaf_executor_counters(ex_, nullptr), "counters is NULL");
  counters.size = 8;
  EXPECT_INVALID(sheaf_executor_counters(ex_, &counters), "counters->size is 8");
}

TEST_P(OnPlace, MemoryHelpers) {
  const Bytes original = {1, 2, 3, 4, 5};
  void* first = nullptr;
  void* second = nullptr;
  ASSERT_OK(sheaf_mem_alloc(ex_, original.size(), &first));
  ASSERT_OK(sheaf_mem_alloc(ex_, original.size(), &second));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(first) % 64, 0U);
  Bytes copy(original.size());
  EXPECT_OK(sheaf_mem_copy(ex_, first, original.data(), original.size()));
  EXPECT_OK(sheaf_mem_copy(ex_, second, first, original.size()));
  EXPECT_OK(sheaf_mem_copy(ex_, second, second, original.size()));
  EXPECT_OK(sheaf_mem_copy(ex_, copy.data(), second, original.size()));
  EXPECT_EQ(copy, original);
  EXPECT_OK(sheaf_mem_free(ex_, first));
  EXPECT_OK(sheaf_mem_free(ex_, second));

  ASSERT_OK(sheaf_mem_alloc(ex_, 0, &first));
  EXPECT_EQ(first, nullptr);
  EXPECT_OK(sheaf_mem_copy(ex_, nullptr, nullptr, 0));
  EXPECT_OK(sheaf_mem_free(ex_, nullptr));
}

TEST_P(OnGpuStream, NothingWaitsForAHeldStream) {
  Random random = seeded_random();
  Trial trial(SHEAF_INT32, SHEAF_SUM, SHEAF_SOURCES_BY_VALUE + 1, 500, Layout::kListed);
  // A kernel's first launch may wait for the device, so get that over with.
  ASSERT_TRUE(agrees(trial.fill(random)));
  uint8_t* base = upload(trial.image);

  sheaf_ticket_t before = 0;
  sheaf_ticket_t after = 0;
  ASSERT_OK(sheaf_mark(ex_, &before));
  StreamHold hold(*driver_, stream_);
  ASSERT_OK(trial.post(ex_, base));
  ASSERT_OK(sheaf_mark(ex_, &after));
  EXPECT_OK(sheaf_wait(ex_, before, -1));
  EXPECT_EQ(sheaf_test(ex_, after), SHEAF_IN_PROGRESS);
  EXPECT_ERROR(sheaf_wait(ex_, after, 0), SHEAF_ERR_TIMEOUT, "timeout_ms");
  EXPECT_ERROR(sheaf_wait(ex_, after, 5), SHEAF_ERR_TIMEOUT, "timeout_ms");

  hold.open();
  ASSERT_OK(sheaf_wait(ex_, after, -1));
  // The ticket alone orders this copy, which is on another stream.
  void* other = driver_->create_stream();
  Bytes actual(trial.image.size());
  driver_->copy(other, actual.data(), base, actual.size());
  driver_->synchronize(other);
  driver_->destroy_stream(other);
  EXPECT_TRUE(trial.matches(actual, trial.expected()));
}

TEST_P(OnGpuStream, DestroyDoesNotWaitAndWorkStillFinishes) {
  Random random = seeded_random();
  Trial trial(SHEAF_FLOAT16, SHEAF_AVG, 3, 5000, Layout::kStrided);
  ASSERT_TRUE(agrees(trial.fill(random)));
  uint8_t* base = upload(trial.image);
  {
    const StreamHold hold(*driver_, stream_);
    sheaf_executor_params_t params = params_for(GetParam());
    params.stream = stream_;
    sheaf_executor_t* brief = nullptr;
    sheaf_ticket_t ticket = 0;
    ASSERT_OK(sheaf_executor_create(&params, &brief));
    EXPECT_OK(trial.post(brief, base));
    EXPECT_OK(sheaf_mark(brief, &ticket));
    EXPECT_OK(sheaf_executor_destroy(brief));
  }
  EXPECT_TRUE(trial.matches(download(), trial.expected()));
}

TEST_P(OnGpu, EveryDeviceWorksAndTheCurrentOneStays) {
  int count = 0;
  ASSERT_OK(sheaf_device_count(GetParam().backend, &count));
  sheaf_executor_params_t params = params_for(GetParam());
  sheaf_executor_t* ex = nullptr;
  params.device = count;
  EXPECT_ERROR(sheaf_executor_create(&params, &ex), SHEAF_ERR_NO_DEVICE, "device is");

  for (int device = 0; device < count; ++device) {
    // Created on the current device and its default stream, then used from another.
    driver_->set_device(device);
    params.device = SHEAF_CURRENT_DEVICE;
    ASSERT_OK(sheaf_executor_create(&params, &ex));
    const int elsewhere = (device + 1) % count;
    driver_->set_device(elsewhere);

    int value = 21;
    void* memory = nullptr;
    sheaf_ticket_t ticket = 0;
    EXPECT_OK(sheaf_mem_alloc(ex, sizeof value, &memory));
    EXPECT_OK(sheaf_mem_copy(ex, memory, &value, sizeof value));
    EXPECT_OK(sheaf_reduce_strided(ex, memory, memory, memory, 1, 0, 1, SHEAF_INT32, SHEAF_SUM, 1));
    EXPECT_OK(sheaf_mark(ex, &ticket));
    EXPECT_OK(sheaf_wait(ex, ticket, -1));
    EXPECT_OK(sheaf_mem_copy(ex, &value, memory, sizeof value));
    EXPECT_OK(sheaf_mem_free(ex, memory));
    EXPECT_OK(sheaf_executor_destroy(ex));
    EXPECT_EQ(value, 42);
    EXPECT_EQ(driver_->current_device(), elsewhere);
  }
  driver_->set_device(0);
}

}  // namespace
}  // namespace sheaf::test
