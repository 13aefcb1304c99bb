// Where a GPU runtime would let a program hang, leak a context or read stale data.
#include <dlfcn.h>

#include <thread>

#include "sim/fixture.h"
#include "support/setting.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

using sim::RdmaOrdering;

class Hazards : public Simulator {
 protected:
  static void on_new_thread(const std::function<void()>& body) { std::thread(body).join(); }

  // Makes every kind of call on device 1, each from a thread that has chosen no device.
  void use_device_1(sheaf_mode_t mode) {
    simStream_t stream = nullptr;
    on_new_thread([&] {
      simSetDevice(1);
      simStreamCreateWithFlags(&stream, 0);
    });
    uint8_t* memory = nullptr;
    sheaf_event_t* event = nullptr;
    sheaf_gate_t* gate = nullptr;
    sheaf_ticket_t ticket = 0;
    char name[64];
    const std::function<sheaf_status_t()> calls[] = {
        [&] { return sheaf_device_name(SHEAF_CUDA, 0, name, sizeof name); },
        [&] { return create(mode, 0, 1); },
        [&] { return sheaf_mem_alloc(ex_, 64, reinterpret_cast<void**>(&memory)); },
        [&] { return sheaf_mem_copy(ex_, memory, name, 8); },
        [&] { return sheaf_copy(ex_, memory + 8, memory, 8); },
        [&] { return sheaf_executor_wait_stream(ex_, stream); },
        [&] { return sheaf_mark(ex_, &ticket); },
        [&] { return sheaf_stream_wait_ticket(ex_, stream, ticket); },
        [&] { return sheaf_wait(ex_, ticket, -1); },
        [&] { return sheaf_event_create(ex_, &event); },
        [&] { return sheaf_event_record(event, stream); },
        [&] { return settled([&] { return sheaf_event_test(event); }); },
        [&] { return sheaf_event_destroy(event); },
        [&] { return sheaf_gate_create(ex_, stream, &gate); },
        [&] { return settled([&] { return sheaf_gate_test(gate); }); },
        [&] { return sheaf_gate_destroy(gate); },
        [&] { return sheaf_mem_free(ex_, memory); },
        [&] { return sheaf_executor_destroy(std::exchange(ex_, nullptr)); },
    };
    for (const auto& call : calls) {
      on_new_thread([&] {
        SCOPED_TRACE(&call - calls);
        EXPECT_OK(call());
        EXPECT_FALSE(sim::has_context(0));
        EXPECT_EQ(simGetContext(), -1);
      });
    }
    simStreamDestroy(stream);
  }

  // How many of two copies in that memory the persistent kernel of device 0 gets, and the flushes.
  std::pair<uint64_t, long> resident_and_flushed(RdmaOrdering ordering, bool can_flush, int owner) {
    sim::set_platform({false, sim::FineGrained::kGranted, false, ordering, can_flush});
    uint8_t on_host[3] = {};
    uint8_t* memory = on_host;
    if (owner >= 0) {
      simSetDevice(owner);
      simMalloc(reinterpret_cast<void**>(&memory), 3);
      simSetDevice(0);
    }
    memory[0] = 9;
    const long before = sim::rdma_flushes();
    must(create(SHEAF_MODE_PERSISTENT));
    for (int i = 0; i < 2; ++i) {
      must(sheaf_copy(ex_, on_host + 1 + i, memory, 1));
      must(sheaf_sync(ex_));
      EXPECT_EQ(on_host[1 + i], 9);
    }
    const uint64_t resident = counters_of(ex_).resident_tasks;
    must(sheaf_executor_destroy(std::exchange(ex_, nullptr)));
    if (owner >= 0) simFree(memory);
    return {resident, sim::rdma_flushes() - before};
  }
};

TEST_F(Hazards, NoCallMakesAContextOnAnotherDevice) {
  for (const sheaf_mode_t mode : {SHEAF_MODE_DIRECT, SHEAF_MODE_THREAD, SHEAF_MODE_PERSISTENT}) {
    sim::forget_contexts();
    use_device_1(mode);
  }
}

TEST_F(Hazards, AGateIsRefusedUnderLazyLoading) {
  ASSERT_OK(create());
  sheaf_gate_t* gate = nullptr;
  for (const char* mode : {"LAZY", ""}) {
    const ScopedSetting loading("CUDA_MODULE_LOADING", mode);
    EXPECT_ERROR(sheaf_gate_create(ex_, nullptr, &gate), SHEAF_ERR_UNSUPPORTED,
                 "CUDA_MODULE_LOADING=EAGER");
    EXPECT_OK(sheaf_sync(ex_));
  }
}

TEST_F(Hazards, GatesOnPerThreadStreamsEachTakeAQueue) {
  const ScopedSetting queues("CUDA_DEVICE_MAX_CONNECTIONS", "3");
  ASSERT_OK(create());
  sheaf_gate_t* gates[2] = {};
  ASSERT_OK(sheaf_gate_create(ex_, simStreamPerThread, &gates[0]));
  on_new_thread([&] {
    EXPECT_ERROR(sheaf_gate_create(ex_, simStreamPerThread, &gates[1]), SHEAF_ERR_UNSUPPORTED,
                 "with 1 other streams gated");
  });
  for (sheaf_gate_t* gate : gates) sheaf_gate_destroy(gate);
  simDeviceSynchronize();
}

TEST_F(Hazards, ThePersistentKernelNeverMissesANetworkCardsWrites) {
  using Counts = std::pair<uint64_t, long>;
  constexpr int kHost = -1, kOwn = 0, kPeer = 1;
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kAllDevices, true, kPeer), Counts(2, 0));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kOwner, true, kOwn), Counts(2, 0));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kOwner, true, kPeer), Counts(0, 0));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kNone, true, kOwn), Counts(2, 2));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kNone, true, kPeer), Counts(0, 0));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kNone, false, kOwn), Counts(0, 0));
  EXPECT_EQ(resident_and_flushed(RdmaOrdering::kNone, false, kHost), Counts(2, 0));
}

// As when PyTorch is imported after Sheaf's first use of a GPU.
TEST_F(Hazards, ASecondHipRuntimeStopsNewWorkWheneverItComes) {
  const auto load = [](const char* name) {
    return dlopen((secure_getenv("SHEAF_TEST_DRIVERS") + std::string(name)).c_str(), RTLD_NOW);
  };
  sim::set_platform({true});
  void* own = load("/libamdhip64-own.so");
  uint8_t bytes[3] = {5, 0, 0};
  ASSERT_OK(create());
  ASSERT_OK(sheaf_copy(ex_, bytes + 1, bytes, 1));
  const sheaf_ticket_t ticket = mark(ex_);

  void* other = load("/libamdhip64-other.so");
  ASSERT_TRUE(own != nullptr && other != nullptr);
  int count = 0;
  sheaf_gate_t* gate = nullptr;
  const std::function<sheaf_status_t()> calls[] = {
      [&] { return sheaf_copy(ex_, bytes + 2, bytes, 1); },
      [&] { return sheaf_mem_copy(ex_, bytes + 2, bytes, 1); },
      [&] { return sheaf_executor_wait_stream(ex_, nullptr); },
      [&] { return sheaf_stream_wait_ticket(ex_, nullptr, ticket); },
      [&] { return sheaf_gate_create(ex_, nullptr, &gate); },
      [&] { return sheaf_device_count(SHEAF_CUDA, &count); },
      [&] { return create(); }};
  for (const auto& call : calls) EXPECT_ERROR(call(), SHEAF_ERR_NO_DEVICE, "libamdhip64-other.so");
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_EQ(Bytes(bytes, bytes + 3), (Bytes{5, 5, 0}));
  dlclose(other);
  dlclose(own);
}

}  // namespace
}  // namespace sheaf::test
