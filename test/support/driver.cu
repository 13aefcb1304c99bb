#include "support/driver.h"

#include <sheaf/sheaf.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <utility>

#include "gpu/runtime/vendor/device.h"
#include "gpu/runtime/vendor/host.h"
#include "support/eventually.h"
#include "support/operators.h"

#define MUST(name, ...) must(SHEAF_GPU(name)(__VA_ARGS__), #name)

namespace sheaf::test {
namespace {

namespace vendor = kernel::vendor;
using Stream = SHEAF_GPU(Stream_t);

void must(SHEAF_GPU(Error_t) error, const std::string& call) {
  if (error == SHEAF_GPU(Success)) return;
  throw std::runtime_error(call + " failed: " + SHEAF_GPU(GetErrorString)(error));
}

struct Hold {
  uint64_t* latch;
  uint64_t value;
  uint64_t max_ticks;
};

SHEAF_KERNEL(1)
void hold_kernel(const Hold hold) {
  const uint64_t start = vendor::clock_ticks();
  while (vendor::load_relaxed(hold.latch) < hold.value &&
         vendor::clock_ticks() - start < hold.max_ticks) {
    vendor::doze();
  }
  vendor::acquire(hold.latch);
}

constexpr size_t kLatches = 64;  // more than a test holds at once

uint64_t* latches() {
  static uint64_t* const words = [] {
    void* memory = nullptr;
    must(vendor::allocate_mapped(&memory, kLatches * sizeof(uint64_t)), "allocate_mapped");
    std::memset(memory, 0, kLatches * sizeof(uint64_t));
    return static_cast<uint64_t*>(memory);
  }();
  return words;
}

template <int kSerial>
SHEAF_KERNEL(1)
void application_kernel(int) {}

template <int... kSerials>
void launch_one_of(Stream stream, size_t which, std::integer_sequence<int, kSerials...>) {
  void (*const kernels[])(int) = {application_kernel<kSerials>...};
  must(vendor::launch(kernels[which % sizeof...(kSerials)], 1, 1, stream, 0), "launch");
}

struct Graph {
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    if (runnable != nullptr) static_cast<void>(SHEAF_GPU(GraphExecDestroy)(runnable));
    if (recorded != nullptr) static_cast<void>(SHEAF_GPU(GraphDestroy)(recorded));
  }
  SHEAF_GPU(Graph_t) recorded = nullptr;
  SHEAF_GPU(GraphExec_t) runnable = nullptr;
};

class VendorDriver final : public Driver {
 public:
  int current_device() const override {
    int device = 0;
    MUST(GetDevice, &device);
    return device;
  }
  void set_device(int device) const override { MUST(SetDevice, device); }

  void* create_stream() const override {
    // What a hold needs may wait for the device too, so it is done now.
    latches();
    must(vendor::preload(hold_kernel), "preload");
    Stream stream = nullptr;
    MUST(StreamCreateWithFlags, &stream, SHEAF_GPU(StreamNonBlocking));
    return stream;
  }
  void destroy_stream(void* stream) const override {
    MUST(StreamDestroy, static_cast<Stream>(stream));
  }
  void synchronize(void* stream) const override {
    MUST(StreamSynchronize, static_cast<Stream>(stream));
  }
  void copy(void* stream, void* dst, const void* src, size_t bytes) const override {
    MUST(MemcpyAsync, dst, src, bytes, SHEAF_GPU(MemcpyDefault), static_cast<Stream>(stream));
  }
  std::function<void()> hold(void* stream) const override {
    static std::atomic<uint64_t> holds{0};
    const uint64_t serial = ++holds;
    int kilohertz = 0;
    MUST(DeviceGetAttribute, &kilohertz, vendor::kClockKilohertz, current_device());
    const Hold hold{latches() + serial % kLatches, serial,
                    uint64_t{1000} * kilohertz * kMaxWait.count()};
    must(vendor::launch(hold_kernel, 1, 1, static_cast<Stream>(stream), hold), "launch");
    return [hold] { __atomic_store_n(hold.latch, hold.value, __ATOMIC_RELEASE); };
  }
  bool has_queues_for(int held_streams) const override {
    if (vendor::has_queues_by_priority()) return true;
    if (const char* queues = secure_getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
      return std::stoi(queues) > held_streams;
    return (vendor::is_mps_client(current_device()) ? 2 : 8) > held_streams;
  }
  bool loads_kernels_lazily() const override { return vendor::loads_kernels_lazily(); }
  void* per_thread_stream() const override { return SHEAF_GPU(StreamPerThread); }
  bool has_context() const override {
    vendor::Context context{};
    int device = 0;
    bool is_bound = false;
    must(vendor::get_context(&context, &device, &is_bound), "get_context");
    return is_bound;
  }
  bool suits_persistent_kernel(const void* memory) const override {
    int forbidden = 0;
    must(vendor::forbids_persistent_kernel(&forbidden, current_device()), "DeviceGetAttribute");
    return forbidden == 0 && vendor::is_coherent(memory, 1);
  }

#ifdef SHEAF_VENDOR_HEADER
  void fence(const uint8_t* base, const std::vector<Extent>& buffers) const override {
    std::vector<sim::Range> allowed;
    allowed.reserve(buffers.size());
    for (const Extent& buffer : buffers) allowed.push_back({base + buffer.offset, buffer.bytes});
    sim::fence(allowed);
  }
#else
  void fence(const uint8_t*, const std::vector<Extent>&) const override {}
#endif

  void wait_for_event(void* stream, void* event) const override {
    MUST(StreamWaitEvent, static_cast<Stream>(stream), static_cast<SHEAF_GPU(Event_t)>(event), 0);
  }

  void synchronize_device() const override {
    must(SHEAF_GPU(DeviceSynchronize)(), "DeviceSynchronize");
  }
  void allocate_and_free() const override {
    void* memory = nullptr;
    MUST(Malloc, &memory, 1 << 22);
    MUST(Free, memory);
  }
  void launch_new_kernel(void* stream) const override {
    static std::atomic<size_t> launches{0};
    launch_one_of(static_cast<Stream>(stream), launches++, std::make_integer_sequence<int, 16>{});
  }

  void add_kernels(size_t which, sheaf_op_params_t* params) const override {
    add_test_kernels(which, params);
  }

  std::function<void()> capture(void* handle, const std::function<void()>& record) const override {
    auto* stream = static_cast<Stream>(handle);
    const auto graph = std::make_shared<Graph>();
    MUST(StreamBeginCapture, stream, SHEAF_GPU(StreamCaptureModeGlobal));
    record();
    MUST(StreamEndCapture, stream, &graph->recorded);
    MUST(GraphInstantiateWithFlags, &graph->runnable, graph->recorded, 0);
    return [graph, stream] { MUST(GraphLaunch, graph->runnable, stream); };
  }
};

}  // namespace

extern "C" SHEAF_API const Driver* sheaf_test_driver() {
  static const VendorDriver driver;
  return &driver;
}

}  // namespace sheaf::test
