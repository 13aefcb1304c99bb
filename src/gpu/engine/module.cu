// The entry point of a GPU module, and its questions about devices.
#include <cstdio>

#include "gpu/engine/direct_queue.h"
#include "gpu/engine/engine.h"
#include "gpu/engine/gate.h"
#include "gpu/kernels/custom.h"
#include "gpu/runtime/event.h"
#include "gpu/runtime/module.h"
#include "gpu/runtime/runtime.h"

namespace sheaf {
namespace gpu {
namespace {

const HostServices* lent_services = nullptr;

class GpuBackend final : public Backend {
 public:
  Status device_count(int* count) const override {
    SHEAF_TRY(refuse_second_runtime());
    int found = 0;
    const Error error = SHEAF_GPU(GetDeviceCount)(&found);
    if (error == SHEAF_GPU(Success) && found > 0) {
      *count = found;
      return SHEAF_OK;
    }
    // A machine with no driver at all reports that its driver is too old.
    const char* reason = SHEAF_GPU(GetErrorString)(error);
    if (error == SHEAF_GPU(ErrorInsufficientDriver)) reason = "the driver is missing or too old";
    if (error == SHEAF_GPU(ErrorNoDevice) || error == SHEAF_GPU(Success)) {
      reason = "the runtime found none";
    }
    return fail(SHEAF_ERR_NO_DEVICE, "no %s device: %s", vendor::kName, reason);
  }

  Status current_device(int* device) const override { return gpu::current_device(device); }

  Status device_name(int device, char* name, size_t size) const override {
    vendor::DeviceProperties properties{};
    SHEAF_TRY(SHEAF_RUNTIME(GetDeviceProperties, &properties, device));
    std::snprintf(name, size, "%s", properties.name);
    return SHEAF_OK;
  }

  Status open_direct_queue(int device, void* native_stream, Counters& counters,
                           std::unique_ptr<WorkQueue>* queue) const override {
    return gpu::open_direct_queue(device, static_cast<NativeStream>(native_stream),
                                  Memory::kOrdinary, counters, queue);
  }
  Status open_engine(const EngineOptions& options, Counters& counters,
                     std::unique_ptr<Engine>* engine) const override {
    return gpu::open_engine(options, counters, engine);
  }
  Status create_event(int device, std::unique_ptr<Event>* event) const override {
    return gpu::create_event(device, event);
  }
  Status create_gate(int device, void* native_stream, std::unique_ptr<Gate>* gate) const override {
    return gpu::create_gate(device, native_stream, gate);
  }
  Status load_operator(int device, const custom::Operator& op) const override {
    return load_operator_kernels(device, op);
  }
};

}  // namespace

const HostServices& host_services() { return *lent_services; }

}  // namespace gpu

char* message_buffer() { return gpu::host_services().message_buffer(); }

extern "C" SHEAF_API const Backend* sheaf_module_backend(const HostServices* services) {
  if (services->version != SHEAF_VERSION) return nullptr;
  gpu::lent_services = services;
  static const gpu::GpuBackend backend{};
  return &backend;
}

}  // namespace sheaf
