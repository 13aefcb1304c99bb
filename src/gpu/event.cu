#include "gpu/event.h"

#include "gpu/runtime.h"

namespace sheaf::gpu {
namespace {

class GpuEvent final : public Event {
 public:
  GpuEvent(int device, OwnedEvent event) : device_(device), event_(std::move(event)) {}

  Status record(void* native_stream) override {
    const auto stream = static_cast<NativeStream>(native_stream);
    const Status status = outside_capture(device_, stream, "an event", [&] {
      return SHEAF_RUNTIME(EventRecord, event_.get(), stream);
    });
    if (status != SHEAF_ERR_INVALID_ARG) return status;
    return fail(status, "stream is %p, and must be a stream of device %d: %s", native_stream,
                device_, message_buffer());
  }

  Status test() const override {
    return on_device(device_, [&] { return query(event_.get()); });
  }

  void* native() const override { return event_.get(); }

 private:
  const int device_;
  const OwnedEvent event_;
};

}  // namespace

Status create_event(int device, std::unique_ptr<Event>* event) {
  OwnedEvent native;
  SHEAF_TRY(on_device(device, [&] { return create_native_event(&native); }));
  *event = std::make_unique<GpuEvent>(device, std::move(native));
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
