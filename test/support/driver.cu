#include "support/driver.h"

#include <sheaf/kernel/vendor.h>
#include <sheaf/sheaf.h>

#include <memory>
#include <thread>
#include <utility>

#include "support/operators.h"

#define MUST(name, ...) must(SHEAF_GPU(name)(__VA_ARGS__), #name)

namespace sheaf::test {
namespace {

using Stream = SHEAF_GPU(Stream_t);

void must(SHEAF_GPU(Error_t) error, const std::string& call) {
  if (error == SHEAF_GPU(Success)) return;
  throw std::runtime_error(call + " failed: " + SHEAF_GPU(GetErrorString)(error));
}

void wait_until_open(Stream, SHEAF_GPU(Error_t), void* open) {
  while (!*static_cast<std::atomic<bool>*>(open)) std::this_thread::yield();
}

template <int kSerial>
SHEAF_KERNEL(1)
void application_kernel(int) {}

template <int... kSerials>
void launch_one_of(Stream stream, size_t which, std::integer_sequence<int, kSerials...>) {
  void (*const kernels[])(int) = {application_kernel<kSerials>...};
  must(kernel::vendor::launch(kernels[which % sizeof...(kSerials)], 1, 1, stream, 0), "launch");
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
  void hold(void* stream, std::atomic<bool>* open) const override {
    MUST(StreamAddCallback, static_cast<Stream>(stream), wait_until_open, open, 0);
  }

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
