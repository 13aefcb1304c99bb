// The vendor's runtime, in this library's terms: statuses, and guards on per-thread state.
#pragma once

#include <memory>
#include <optional>

#include "core/backoff.h"
#include "core/cancellation.h"
#include "core/error.h"
#include "gpu/runtime/vendor/device.h"
#include "gpu/runtime/vendor/host.h"

// Calls the runtime, and gives a status whose message names the call.
#define SHEAF_RUNTIME(name, ...) ::sheaf::gpu::check(SHEAF_GPU(name)(__VA_ARGS__), #name)

namespace sheaf::gpu {

namespace vendor = kernel::vendor;

using Error = SHEAF_GPU(Error_t);
using NativeStream = SHEAF_GPU(Stream_t);
using NativeEvent = SHEAF_GPU(Event_t);

// How long a waiter spins. A device cannot wake a sleeper, and the shortest nap would be long
// beside a small task.
constexpr Duration kDeviceSpin = std::chrono::milliseconds(1);

Status report(Error error, const char* call);

inline Status check(Error error, const char* call) {
  return error == SHEAF_GPU(Success) ? SHEAF_OK : report(error, call);
}

template <class Arguments>
Status preload(void (*kernel)(Arguments)) {
  return check(vendor::preload(kernel), "FuncGetAttributes");
}

// Whether a call was refused only because some stream is under graph capture.
bool is_due_to_capture(Error error);

// For an error that has been dealt with. On HIP, the application would take it for one of its own.
inline void forget_error() { static_cast<void>(SHEAF_GPU(GetLastError)()); }

// Gives SHEAF_ERR_UNSUPPORTED while `stream` is being captured, and leaves the capture valid.
Status refuse_capture(NativeStream stream, const char* what);

// A runtime refuses another's streams, but not its default stream, and then orders nothing with it.
// So this comes before each use of the application's streams, since a library may load one at any
// time.
Status refuse_second_runtime();

// Tells apart the streams that a handle such as cudaStreamPerThread stands for on different
// threads. It is 0 for any other handle.
uint64_t thread_of(NativeStream stream);

Status current_device(int* device);

// Makes a device current until the end of the scope. Nearly every call of the runtime needs one: on
// a thread that has chosen no device, it would make a context on device 0.
class DeviceScope {
 public:
  DeviceScope() = default;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  Status enter(int device);

 private:
  const NoCancellation no_cancellation_;     // a runtime is not written to be unwound
  std::optional<vendor::Context> previous_;  // set only when there is something to restore
};

// Lets this thread query and allocate until the end of the scope. Otherwise that would ruin a
// capture on some other stream, even one that belongs to another thread.
class RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  SHEAF_GPU(StreamCaptureMode) mode_ = SHEAF_GPU(StreamCaptureModeRelaxed);
  bool exchanged_;
};

// Runs `action` with the device current, and with no harm to any capture.
template <class Action>
Status on_device(int device, Action action) {
  DeviceScope scope;
  SHEAF_TRY(scope.enter(device));
  const RelaxedCapture relaxed;
  return action();
}

// Like `on_device`, for something that a graph cannot record on `stream`.
template <class Action>
Status outside_capture(int device, NativeStream stream, const char* what, Action action) {
  return on_device(device, [&] {
    SHEAF_TRY(refuse_capture(stream, what));
    return action();
  });
}

// Gives SHEAF_IN_PROGRESS until the event is reached.
Status query(NativeEvent event);

struct DestroyEvent {
  void operator()(NativeEvent event) const;

  int device = 0;
};
// Destroying an event that is still pending does not wait for it, nor release what waits on it.
using OwnedEvent = std::unique_ptr<std::remove_pointer_t<NativeEvent>, DestroyEvent>;
// On the current device.
Status create_native_event(OwnedEvent* event);

// Waits for the stream's work, even while another stream is under capture.
Status drain(NativeStream stream);

}  // namespace sheaf::gpu
