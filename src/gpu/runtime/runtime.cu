#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {
namespace {

// Anything but SHEAF_ERR_DEVICE leaves the executor usable.
Status classify(Error error) {
  if (vendor::lacks_kernel(error) || is_due_to_capture(error)) return SHEAF_ERR_UNSUPPORTED;
  switch (error) {
    case SHEAF_GPU(ErrorMemoryAllocation):
      return SHEAF_ERR_NO_MEMORY;
    case SHEAF_GPU(ErrorInvalidValue):
    case SHEAF_GPU(ErrorInvalidResourceHandle):
      return SHEAF_ERR_INVALID_ARG;
    case SHEAF_GPU(ErrorNotSupported):
      return SHEAF_ERR_UNSUPPORTED;
    default:
      return SHEAF_ERR_DEVICE;
  }
}

}  // namespace

bool is_due_to_capture(Error error) {
  return error == SHEAF_GPU(ErrorStreamCaptureUnsupported) ||
         error == SHEAF_GPU(ErrorStreamCaptureInvalidated) ||
         error == SHEAF_GPU(ErrorStreamCaptureImplicit) ||
         error == SHEAF_GPU(ErrorStreamCaptureIsolation) || error == SHEAF_GPU(ErrorCapturedEvent);
}

Status report(Error error, const char* call) {
  const Status status = fail(classify(error), "%s %s failed: %s (%d)", vendor::kName, call,
                             SHEAF_GPU(GetErrorString)(error), static_cast<int>(error));
  if (!vendor::lacks_kernel(error)) return status;
  return fail(status, "%s; configure Sheaf with this GPU in its architecture list, %s",
              message_buffer(), vendor::kArchitectureOption);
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

// ROCm 5.7 and 6.0 refuse to wait for a stream during any capture, even in relaxed mode.
Status drain(NativeStream stream) {
  const Error error = SHEAF_GPU(StreamSynchronize)(stream);
  if (!is_due_to_capture(error)) return check(error, "StreamSynchronize");
  forget_error();
  OwnedEvent end;
  SHEAF_TRY(refuse_capture(stream, "a wait"));
  SHEAF_TRY(create_native_event(&end));
  SHEAF_TRY(SHEAF_RUNTIME(EventRecord, end.get(), stream));
  for (Backoff backoff(kDeviceSpin);; backoff.spin_or_nap()) {
    const Status status = query(end.get());
    if (status != SHEAF_IN_PROGRESS) return status;
  }
}

}  // namespace sheaf::gpu
