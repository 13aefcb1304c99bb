// Ordering with the caller's own GPU streams: waits, gates and events.
#include "support/hold.h"
#include "support/place.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

// A stream apart from the executor's.
class OwnStream {
 public:
  explicit OwnStream(const Driver* driver) : driver_(*driver), handle(driver->create_stream()) {}
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { driver_.destroy_stream(handle); }

  void copy(void* dst, const void* src, size_t bytes) const {
    driver_.copy(handle, dst, src, bytes);
  }
  void synchronize() const { driver_.synchronize(handle); }

 private:
  const Driver& driver_;

 public:
  void* const handle;
};

// An event at the stream's present end.
class Probe {
 public:
  Probe(sheaf_executor_t* ex, void* stream) {
    must(sheaf_event_create(ex, &event_));
    must(sheaf_event_record(event_, stream));
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { sheaf_event_destroy(event_); }

  // After a while in which it could have been reached.
  bool is_held() const {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return sheaf_event_test(event_) == SHEAF_IN_PROGRESS;
  }
  sheaf_status_t wait() const {
    return settled([this] { return sheaf_event_test(event_); });
  }
  const sheaf_event_t* event() const { return event_; }

 private:
  sheaf_event_t* event_ = nullptr;
};

TEST_P(OnGpu, AnExecutorAndAStreamWaitForEachOther) {
  const OwnStream before(driver_);
  const OwnStream after(driver_);
  uint8_t* base = upload({7, 0, 0, 0});
  ASSERT_OK(sheaf_copy(ex_, base, base, 1));  // a kernel's first launch may wait for the device
  const sheaf_ticket_t early = mark(ex_);

  StreamHold hold(*driver_, before.handle);
  before.copy(base + 1, base, 1);
  ASSERT_OK(sheaf_executor_wait_stream(ex_, before.handle));
  const sheaf_ticket_t just_the_wait = mark(ex_);
  ASSERT_OK(sheaf_copy(ex_, base + 2, base + 1, 1));
  const sheaf_ticket_t late = mark(ex_);

  ASSERT_OK(sheaf_stream_wait_ticket(ex_, after.handle, early));
  if (driver_->has_queues_for(2)) {
    EXPECT_OK(Probe(ex_, after.handle).wait()) << "it waits for no more than its ticket";
  }
  ASSERT_OK(sheaf_stream_wait_ticket(ex_, after.handle, late));
  after.copy(base + 3, base + 2, 1);
  EXPECT_TRUE(Probe(ex_, after.handle).is_held());
  EXPECT_EQ(sheaf_test(ex_, just_the_wait), SHEAF_IN_PROGRESS);

  hold.open();
  after.synchronize();
  EXPECT_EQ(download(), (Bytes{7, 7, 7, 7}));
}

// The host never waits, and the stream carries each result to where the next task reads it.
TEST_P(OnGpu, AStreamAndAnExecutorTakeTurns) {
  constexpr size_t kBytes = 3000;
  const OwnStream own(driver_);
  Bytes image(3 * kBytes, 1);
  uint8_t* base = upload(image);
  for (int turn = 0; turn < 100; ++turn) {
    ASSERT_OK(sheaf_reduce_strided(ex_, base, base + kBytes, base + 2 * kBytes, 1, 0, kBytes,
                                   SHEAF_UINT8, SHEAF_SUM, 1));
    ASSERT_OK(sheaf_stream_wait_ticket(ex_, own.handle, mark(ex_)));
    own.copy(base + kBytes, base, kBytes);
    if (turn % 3 == 0) {
      own.synchronize();  // so that a persistent kernel gets the next task
      ASSERT_OK(sheaf_sync(ex_));
    } else {
      ASSERT_OK(sheaf_executor_wait_stream(ex_, own.handle));
    }
  }
  std::fill_n(image.begin(), 2 * kBytes, 101);
  EXPECT_TRUE(download() == image);
}

TEST_P(OnGpu, AFirstLaunchBehindATicketDoesNotHang) {
  const OwnStream own(driver_);
  Tally tally(3000);
  uint8_t* base = upload(tally.image());
  for (int i = 0; i < 200; ++i) ASSERT_OK(tally.post_next(ex_, base));
  ASSERT_OK(sheaf_stream_wait_ticket(ex_, own.handle, mark(ex_)));
  driver_->launch_new_kernel(own.handle);
  Bytes actual(tally.image().size());
  own.copy(actual.data(), base, actual.size());
  own.synchronize();
  EXPECT_TRUE(actual == tally.image());
}

TEST_P(OnGpuStream, APerThreadStreamServesTheFirstThreadAlone) {
  uint8_t* base = upload({7, 0, 0});
  sheaf_executor_params_t chosen = params();
  chosen.stream = driver_->per_thread_stream();
  sheaf_executor_t* ex = nullptr;
  ASSERT_OK(sheaf_executor_create(&chosen, &ex));
  sheaf_ticket_t ticket = 0;
  std::thread([&] {
    EXPECT_OK(sheaf_copy(ex, base + 1, base, 1));
    ticket = mark(ex);
    EXPECT_OK(sheaf_sync(ex));
  }).join();
  // This thread may well get the first one's id.
  std::thread([&] {
    const char* cause = "per-thread stream of another thread";
    EXPECT_INVALID(sheaf_copy(ex, base + 2, base, 1), cause);
    EXPECT_INVALID(sheaf_mark(ex, &ticket), cause);
    EXPECT_INVALID(sheaf_sync(ex), cause);
    EXPECT_INVALID(sheaf_executor_wait_stream(ex, stream_), cause);
    EXPECT_INVALID(sheaf_mem_copy(ex, base + 2, base, 1), cause);
    EXPECT_OK(sheaf_wait(ex, ticket, -1));
  }).join();
  EXPECT_OK(sheaf_executor_destroy(ex));
  EXPECT_EQ(download(), (Bytes{7, 7, 0}));
}

TEST_P(OnGpu, AThreadThatChoseNoDeviceIsLeftAsItWas) {
  uint8_t* base = upload({7, 0});
  std::thread([&] {
    const bool had_context = driver_->has_context();
    EXPECT_OK(sheaf_copy(ex_, base + 1, base, 1));
    EXPECT_OK(Probe(ex_, stream_).wait());
    EXPECT_EQ(download(), (Bytes{7, 7}));
    EXPECT_EQ(driver_->has_context(), had_context);
  }).join();
}

// As under a framework: work is queued behind the gate, and another stream waits for that work.
TEST_P(OnGpu, AGateWorksOrIsRefused) {
  const OwnStream gated(driver_);
  const OwnStream waiting(driver_);
  uint8_t* base = upload({7, 0, 0, 0});
  sheaf_gate_t* gate = nullptr;
  const sheaf_status_t status = sheaf_gate_create(ex_, gated.handle, &gate);
  if (!driver_->allows_gates(1)) {
    EXPECT_ERROR(status, SHEAF_ERR_UNSUPPORTED,
                 driver_->loads_kernels_lazily()
                     ? "CUDA_MODULE_LOADING=EAGER"
                     : "CUDA_DEVICE_MAX_CONNECTIONS must be at least 3");
    EXPECT_OK(Probe(ex_, gated.handle).wait());
    EXPECT_OK(sheaf_sync(ex_));
    return;
  }
  ASSERT_OK(status);
  gated.copy(base + 2, base + 1, 1);
  const Probe end(ex_, gated.handle);
  void* native = nullptr;
  ASSERT_OK(sheaf_event_native(end.event(), &native));
  driver_->wait_for_event(waiting.handle, native);
  waiting.copy(base + 3, base + 2, 1);

  EXPECT_OK(sheaf_copy(ex_, base + 1, base, 1));
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_OK(sheaf_gate_destroy(gate));
  waiting.synchronize();
  EXPECT_EQ(download(), (Bytes{7, 7, 7, 7}));
}

TEST_P(OnGate, AGateHoldsItsStreamWhileTasksRun) {
  const OwnStream own(driver_);
  Random random = seeded_random();
  Trial trial(SHEAF_COMPLEX64, SHEAF_PROD, 3, 40000, Layout::kListed);
  uint8_t* base = upload(trial.skew(random).fill(random).image);
  sheaf_gate_t* first = nullptr;
  sheaf_gate_t* second = nullptr;
  ASSERT_OK(sheaf_gate_create(ex_, own.handle, &first));
  ASSERT_OK(sheaf_gate_create(ex_, own.handle, &second));
  const Probe end(ex_, own.handle);
  EXPECT_OK(settled([&] { return sheaf_gate_test(first); }));

  // These kernels may never have run, and executors come and go.
  sheaf_executor_params_t threaded = params_for(GetParam());
  threaded.mode = SHEAF_MODE_THREAD;
  sheaf_executor_t* another = nullptr;
  EXPECT_OK(sheaf_executor_create(&threaded, &another));
  EXPECT_OK(sheaf_executor_destroy(another));
  EXPECT_OK(trial.post(ex_, base));
  EXPECT_OK(sheaf_sync(ex_));
  reopen(params());
  EXPECT_OK(sheaf_copy(ex_, base + 1, base, 1));
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_EQ(sheaf_gate_test(second), SHEAF_IN_PROGRESS);

  EXPECT_OK(sheaf_gate_open(first));
  EXPECT_OK(settled([&] { return sheaf_gate_test(second); }));
  EXPECT_TRUE(end.is_held());
  EXPECT_OK(sheaf_gate_open(first));
  EXPECT_OK(sheaf_gate_destroy(first));
  EXPECT_OK(sheaf_gate_destroy(second));
  EXPECT_OK(end.wait());
  EXPECT_TRUE(trial.matches(download(), trial.expected()));
}

// Were all of these launched, the executor thread would block in the driver.
TEST_P(OnGpuQueue, ALongBacklogBehindAHeldStreamBlocksNoTicket) {
  if (!driver_->has_queues_for(3)) GTEST_SKIP() << "it needs four hardware queues";
  const OwnStream held(driver_);
  const OwnStream other(driver_);
  uint8_t* base = upload({0, 1});
  const void* srcs[] = {base, base + 1};
  const std::vector<sheaf_reduce_item_t> chain(2000, {base, srcs, 2, 1});
  StreamHold first(*driver_, stream_);
  StreamHold second(*driver_, held.handle);
  ASSERT_OK(sheaf_executor_wait_stream(ex_, stream_));
  const sheaf_ticket_t early = mark(ex_);
  ASSERT_OK(sheaf_executor_wait_stream(ex_, held.handle));
  ASSERT_OK(sheaf_reduce_batch(ex_, chain.data(), chain.size(), SHEAF_UINT8, SHEAF_SUM, 1));
  EXPECT_EQ(sheaf_wait(ex_, early, 50), SHEAF_ERR_TIMEOUT);

  EXPECT_OK(sheaf_stream_wait_ticket(ex_, other.handle, early));
  first.open();
  EXPECT_OK(sheaf_wait(ex_, early, -1));
  other.synchronize();
  second.open();
  EXPECT_EQ(download(), (Bytes{2000 % 256, 1}));
}

TEST_P(OnGate, AGateMayGoBeforeItsStreamComes) {
  const OwnStream late(driver_);
  const OwnStream other(driver_);
  sheaf_gate_t* gates[3] = {};
  ASSERT_OK(sheaf_gate_create(ex_, late.handle, &gates[0]));
  ASSERT_OK(sheaf_gate_create(ex_, late.handle, &gates[1]));
  EXPECT_OK(sheaf_gate_destroy(gates[1]));
  // This one takes over what the last one had, and must neither close it again nor be open itself.
  ASSERT_OK(sheaf_gate_create(ex_, other.handle, &gates[2]));
  EXPECT_OK(sheaf_gate_destroy(gates[0]));
  late.synchronize();
  EXPECT_TRUE(Probe(ex_, other.handle).is_held());
  EXPECT_OK(sheaf_gate_destroy(gates[2]));
  other.synchronize();
}

TEST_P(OnGpu, AnEventExposesItsNativeHandle) {
  const OwnStream first(driver_);
  const OwnStream second(driver_);
  StreamHold hold(*driver_, first.handle);
  const Probe probe(ex_, first.handle);
  void* native = nullptr;
  ASSERT_OK(sheaf_event_native(probe.event(), &native));
  driver_->wait_for_event(second.handle, native);
  const Probe behind(ex_, second.handle);
  EXPECT_TRUE(probe.is_held());
  EXPECT_TRUE(behind.is_held());
  hold.open();
  EXPECT_OK(behind.wait());
  EXPECT_OK(sheaf_event_test(probe.event()));
  EXPECT_INVALID(sheaf_event_native(probe.event(), nullptr), "native is NULL");
}

TEST_P(OnGpu, BadStreamCallsLeaveTheExecutorAndACaptureValid) {
  const OwnStream own(driver_);
  const sheaf_ticket_t ticket = mark(ex_);
  sheaf_event_t* event = nullptr;
  sheaf_gate_t* gate = nullptr;
  ASSERT_OK(sheaf_event_create(ex_, &event));
  EXPECT_OK(sheaf_event_test(event));
  EXPECT_INVALID(sheaf_stream_wait_ticket(ex_, own.handle, ticket + 1), "never issued");
  uint8_t* base = upload({1, 2});
  EXPECT_NO_THROW(driver_->capture(own.handle, [&] {
    own.copy(base, base + 1, 1);
    for (const sheaf_status_t status :
         {sheaf_stream_wait_ticket(ex_, own.handle, ticket),
          sheaf_executor_wait_stream(ex_, own.handle), sheaf_event_record(event, own.handle),
          sheaf_gate_create(ex_, own.handle, &gate)}) {
      EXPECT_ERROR(status, SHEAF_ERR_UNSUPPORTED, "capture");
    }
  }));
  EXPECT_EQ(gate, nullptr);
  EXPECT_OK(sheaf_event_destroy(event));
  EXPECT_OK(sheaf_sync(ex_));
}

TEST_P(OnCpu, StreamCallsAreRefused) {
  sheaf_event_t* event = nullptr;
  sheaf_gate_t* gate = nullptr;
  for (const sheaf_status_t status :
       {sheaf_stream_wait_ticket(ex_, nullptr, 0), sheaf_executor_wait_stream(ex_, nullptr),
        sheaf_event_create(ex_, &event), sheaf_gate_create(ex_, nullptr, &gate)}) {
    EXPECT_ERROR(status, SHEAF_ERR_UNSUPPORTED, "CUDA or HIP");
  }
  EXPECT_INVALID(sheaf_event_create(ex_, nullptr), "event is NULL");
  EXPECT_INVALID(sheaf_event_record(nullptr, nullptr), "event is NULL");
  EXPECT_INVALID(sheaf_event_test(nullptr), "event is NULL");
  EXPECT_INVALID(sheaf_gate_test(nullptr), "gate is NULL");
  EXPECT_INVALID(sheaf_gate_open(nullptr), "gate is NULL");
  EXPECT_OK(sheaf_event_destroy(nullptr));
  EXPECT_OK(sheaf_gate_destroy(nullptr));
}

}  // namespace
}  // namespace sheaf::test
