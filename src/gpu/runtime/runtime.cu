#include "gpu/runtime/runtime.h"

#include <atomic>

#include "core/hip_runtimes.h"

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
  int device = 0;
  NativeEvent created = nullptr;
  SHEAF_TRY(current_device(&device));
  SHEAF_TRY(SHEAF_RUNTIME(EventCreateWithFlags, &created, SHEAF_GPU(EventDisableTiming)));
  *event = OwnedEvent(created, {device});
  return SHEAF_OK;
}

void DestroyEvent::operator()(NativeEvent event) const {
  DeviceScope scope;
  scope.enter(device);
  static_cast<void>(SHEAF_GPU(EventDestroy)(event));
}

Status refuse_second_runtime() {
  return vendor::is_shared_library() ? check_hip_runtimes() : SHEAF_OK;
}

// A serial number, since a thread's own id is used again after it has ended.
uint64_t thread_of(NativeStream stream) {
  if (stream != SHEAF_GPU(StreamPerThread)) return 0;
  static std::atomic<uint64_t> threads{0};
  thread_local const uint64_t serial = ++threads;
  return serial;
}

Status current_device(int* device) {
  vendor::Context context{};
  bool is_bound = false;
  return check(vendor::get_context(&context, device, &is_bound), "GetDevice");
}

Status DeviceScope::enter(int device) {
  vendor::Context context{};
  int current = 0;
  bool is_bound = false;
  SHEAF_TRY(check(vendor::get_context(&context, &current, &is_bound), "GetDevice"));
  if (is_bound && current == device) return SHEAF_OK;
  SHEAF_TRY(SHEAF_RUNTIME(SetDevice, device));
  previous_ = context;
  return SHEAF_OK;
}

DeviceScope::~DeviceScope() {
  if (previous_) vendor::set_context(*previous_);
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
