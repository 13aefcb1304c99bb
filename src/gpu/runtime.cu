#include "gpu/runtime.h"

namespace sheaf::gpu {
namespace {

// Anything but SHEAF_ERR_DEVICE leaves the executor usable.
Status classify(Error error) {
  if (vendor::lacks_kernel(error)) return SHEAF_ERR_UNSUPPORTED;
  switch (error) {
    case SHEAF_GPU(ErrorMemoryAllocation):
      return SHEAF_ERR_NO_MEMORY;
    case SHEAF_GPU(ErrorInvalidValue):
    case SHEAF_GPU(ErrorInvalidResourceHandle):
      return SHEAF_ERR_INVALID_ARG;
    case SHEAF_GPU(ErrorNotSupported):
    case SHEAF_GPU(ErrorStreamCaptureUnsupported):
    case SHEAF_GPU(ErrorStreamCaptureInvalidated):
    case SHEAF_GPU(ErrorStreamCaptureImplicit):
      return SHEAF_ERR_UNSUPPORTED;
    default:
      return SHEAF_ERR_DEVICE;
  }
}

}  // namespace

Status report(Error error, const char* call) {
  const char* advice =
      vendor::lacks_kernel(error) ? "; configure Sheaf with this GPU in its architecture list" : "";
  return fail(classify(error), "%s %s failed: %s (%d)%s", vendor::kName, call,
              SHEAF_GPU(GetErrorString)(error), static_cast<int>(error), advice);
}

Status refuse_capture(NativeStream stream, const char* what) {
  auto capture = SHEAF_GPU(StreamCaptureStatusNone);
  SHEAF_TRY(SHEAF_RUNTIME(StreamIsCapturing, stream, &capture));
  if (capture == SHEAF_GPU(StreamCaptureStatusNone)) return SHEAF_OK;
  return fail(SHEAF_ERR_UNSUPPORTED, "the stream is under graph capture, which cannot record %s",
              what);
}

Status query(NativeEvent event) {
  const Error state = SHEAF_GPU(EventQuery)(event);
  return state == SHEAF_GPU(ErrorNotReady) ? SHEAF_IN_PROGRESS : check(state, "EventQuery");
}

Status create_native_event(OwnedEvent* event) {
  NativeEvent created = nullptr;
  SHEAF_TRY(SHEAF_RUNTIME(EventCreateWithFlags, &created, SHEAF_GPU(EventDisableTiming)));
  event->reset(created);
  return SHEAF_OK;
}

Status DeviceScope::enter(int device) {
  int current = 0;
  SHEAF_TRY(SHEAF_RUNTIME(GetDevice, &current));
  if (current == device) return SHEAF_OK;
  SHEAF_TRY(SHEAF_RUNTIME(SetDevice, device));
  previous_ = current;
  return SHEAF_OK;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) static_cast<void>(SHEAF_GPU(SetDevice)(previous_));
}

RelaxedCapture::RelaxedCapture()
    : exchanged_(SHEAF_GPU(ThreadExchangeStreamCaptureMode)(&mode_) == SHEAF_GPU(Success)) {}

RelaxedCapture::~RelaxedCapture() {
  if (exchanged_) static_cast<void>(SHEAF_GPU(ThreadExchangeStreamCaptureMode)(&mode_));
}

Status create_stream(Priority priority, OwnedStream* stream) {
  int lowest = 0;
  int highest = 0;
  NativeStream created = nullptr;
  SHEAF_TRY(SHEAF_RUNTIME(DeviceGetStreamPriorityRange, &lowest, &highest));
  SHEAF_TRY(SHEAF_RUNTIME(StreamCreateWithPriority, &created, SHEAF_GPU(StreamNonBlocking),
                          priority == Priority::kHighest ? highest : lowest));
  stream->reset(created);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
