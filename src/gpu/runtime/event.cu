#include "gpu/runtime/event.h"

#include <atomic>

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {
namespace {

class GpuEvent final : public Event {
 public:
  GpuEvent(int device, OwnedEvent event) : device_(device), event_(std::move(event)) {}

  Status record(void* native_stream) override {
    const auto stream = static_cast<NativeStream>(native_stream);
    SHEAF_TRY(refuse_second_runtime());
    const Status status = outside_capture(device_, stream, "an event", [&] {
      SHEAF_TRY(SHEAF_RUNTIME(EventRecord, event_.get(), stream));
      stream_.store(stream, std::memory_order_relaxed);
      return SHEAF_OK;
    });
    if (status != SHEAF_ERR_INVALID_ARG) return status;
    return fail(status, "stream is %p, and must be a stream of device %d: %s", native_stream,
                device_, message_buffer());
  }

  Status test() const override {
    return on_device(device_, [&] {
      if (!is_spoiled()) return query(event_.get());
      return fail(SHEAF_ERR_UNSUPPORTED,
                  "the stream is under graph capture, and until that ends, %s cannot tell how far "
                  "its earlier work has come",
                  vendor::kName);
    });
  }

  bool is_temporary() const override { return vendor::capture_spoils_events(); }

  void* native() const override { return event_.get(); }

 private:
  // If the stream has been destroyed, this is as safe as the query, which looks at it too.
  bool is_spoiled() const {
    NativeStream stream = stream_.load(std::memory_order_relaxed);
    if (!is_temporary() || stream == nullptr) return false;
    auto capture = SHEAF_GPU(StreamCaptureStatusNone);
    if (SHEAF_GPU(StreamIsCapturing)(stream, &capture) != SHEAF_GPU(Success)) forget_error();
    return capture != SHEAF_GPU(StreamCaptureStatusNone);
  }

  const int device_;
  const OwnedEvent event_;
  std::atomic<NativeStream> stream_{nullptr};  // of the latest record; it orders nothing
};

}  // namespace

Status create_event(int device, std::unique_ptr<Event>* event) {
  OwnedEvent native;
  SHEAF_TRY(on_device(device, [&] { return create_native_event(&native); }));
  *event = std::make_unique<GpuEvent>(device, std::move(native));
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
