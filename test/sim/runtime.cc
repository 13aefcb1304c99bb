#include "sim/runtime.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "sim/device.h"
#include "sim/work_queue.h"

#define SIM_TRY(call)                      \
  do {                                     \
    const simError_t error = (call);       \
    if (error != simSuccess) return error; \
  } while (false)

struct SimGraph {
  std::vector<sim::Operation> operations;
};

struct SimStream {
  explicit SimStream(int on_device) : device(on_device) {}
  const int device;
  std::unique_ptr<SimGraph> capture;
  sim::WorkQueue queue;
};

struct SimEvent {
  int device;
  std::shared_ptr<std::atomic<bool>> reached;  // of the latest record, which may outlive the event
};

namespace {

constexpr int kDevices = 2;

thread_local int current_device = 0;
thread_local simStreamCaptureMode capture_mode = simStreamCaptureModeGlobal;
std::atomic<int> open_captures{0};
std::atomic<bool> captures_ruined{false};
std::atomic<long> resources{0};

SimStream& resolve(simStream_t stream) {
  // Never destroyed, so that a process may exit with work pending.
  static SimStream* const kDefaults[kDevices] = {new SimStream(0), new SimStream(1)};
  return stream != nullptr ? *stream : *kDefaults[current_device];
}

simError_t enter() {
  SIM_TRY(sim::next_call());
  return sim::fault();
}

simError_t ruin_captures() {
  captures_ruined = true;
  return simErrorStreamCaptureUnsupported;
}

// For the calls that any open capture forbids, unless this thread has relaxed its mode.
simError_t enter_unsafe() {
  SIM_TRY(enter());
  return open_captures > 0 && capture_mode == simStreamCaptureModeGlobal ? ruin_captures()
                                                                         : simSuccess;
}

simError_t check_not_capturing(simStream_t stream) {
  return resolve(stream).capture ? ruin_captures() : simSuccess;
}

simError_t check_device(int device) {
  return device >= 0 && device < kDevices ? simSuccess : simErrorInvalidDevice;
}

simError_t submit(simStream_t handle, sim::Operation operation) {
  SimStream& stream = resolve(handle);
  if (stream.device != current_device) return simErrorInvalidResourceHandle;
  if (stream.capture) {
    stream.capture->operations.push_back(std::move(operation));
  } else {
    stream.queue.push(std::move(operation));
  }
  return simSuccess;
}

simError_t allocate(void** memory, size_t bytes) {
  constexpr size_t kDeviceBytes = size_t{4} << 30;
  if (bytes > kDeviceBytes || posix_memalign(memory, 256, bytes) != 0) {
    return simErrorMemoryAllocation;
  }
  ++resources;
  return simSuccess;
}

void release(void* memory) {
  std::free(memory);
  --resources;
}

}  // namespace

long sim::live_resources() { return resources; }

const char* simGetErrorString(simError_t error) {
  if (error == simErrorMisalignedAddress) return "misaligned address";
  if (error == simErrorIllegalAddress) return "illegal address";
  return error == simErrorMemoryAllocation ? "out of memory" : "simulated error";
}

// ---- Devices. These calls work after a fault. ----

simError_t simGetDeviceCount(int* count) {
  SIM_TRY(sim::next_call());
  *count = kDevices;
  return simSuccess;
}

simError_t simGetDevice(int* device) {
  SIM_TRY(sim::next_call());
  *device = current_device;
  return simSuccess;
}

simError_t simSetDevice(int device) {
  SIM_TRY(sim::next_call());
  SIM_TRY(check_device(device));
  current_device = device;
  return simSuccess;
}

simError_t simGetDeviceProperties(simDeviceProp* properties, int device) {
  SIM_TRY(sim::next_call());
  std::snprintf(properties->name, sizeof properties->name, "Sheaf simulator");
  return check_device(device);
}

simError_t simDeviceGetAttribute(int* value, simDeviceAttr, int device) {
  SIM_TRY(sim::next_call());
  *value = 1;  // so that a test of modest size fills the grid
  return check_device(device);
}

// ---- Memory. A release that fails still releases, so that a leak is always the caller's. ----

simError_t simMalloc(void** memory, size_t bytes) {
  SIM_TRY(enter_unsafe());
  return allocate(memory, bytes);
}

simError_t simFree(void* memory) {
  release(memory);
  return enter_unsafe();
}

simError_t simMallocAsync(void** memory, size_t bytes, simStream_t stream) {
  SIM_TRY(enter_unsafe());
  SIM_TRY(check_not_capturing(stream));
  return allocate(memory, bytes);
}

simError_t simFreeAsync(void* memory, simStream_t stream) {
  SIM_TRY(submit(stream, [memory] { release(memory); }));
  return enter_unsafe();
}

simError_t simMemcpyAsync(void* dst, const void* src, size_t bytes, simMemcpyKind,
                          simStream_t stream) {
  SIM_TRY(enter());
  return submit(stream, [=] { std::memcpy(dst, src, bytes); });
}

// ---- Streams ----

simError_t simStreamCreateWithFlags(simStream_t* stream, unsigned) {
  SIM_TRY(enter());
  *stream = new SimStream(current_device);
  return simSuccess;
}

simError_t simStreamDestroy(simStream_t stream) {
  delete stream;
  return enter();
}

simError_t simStreamSynchronize(simStream_t stream) {
  SIM_TRY(check_not_capturing(stream));
  resolve(stream).queue.drain();
  return enter_unsafe();
}

simError_t simStreamAddCallback(simStream_t stream, simStreamCallback_t callback, void* argument,
                                unsigned) {
  SIM_TRY(enter());
  return submit(stream, [=] { callback(stream, sim::fault(), argument); });
}

simError_t simLaunch(std::function<void()> thread, unsigned blocks, unsigned threads,
                     simStream_t stream) {
  SIM_TRY(enter());
  if (blocks == 0 || threads == 0 || threads > 1024) return simErrorInvalidConfiguration;
  return submit(stream, [thread = std::move(thread), blocks, threads] {
    if (sim::fault() == simSuccess) sim::run_grid(thread, blocks, threads);
  });
}

// ---- Events ----

simError_t simEventCreateWithFlags(simEvent_t* event, unsigned) {
  SIM_TRY(enter());
  *event = new SimEvent{current_device, std::make_shared<std::atomic<bool>>(true)};
  ++resources;
  return simSuccess;
}

simError_t simEventDestroy(simEvent_t event) {
  delete event;
  --resources;
  return enter();
}

simError_t simEventRecord(simEvent_t event, simStream_t stream) {
  SIM_TRY(enter());
  SIM_TRY(check_not_capturing(stream));
  if (event->device != resolve(stream).device) return simErrorInvalidResourceHandle;
  event->reached = std::make_shared<std::atomic<bool>>(false);
  return submit(stream, [reached = event->reached] { *reached = true; });
}

simError_t simEventQuery(simEvent_t event) {
  const bool reached = *event->reached;  // read first, so that a fault before it is seen below
  SIM_TRY(enter_unsafe());
  return reached ? simSuccess : simErrorNotReady;
}

// ---- Graphs ----

simError_t simThreadExchangeStreamCaptureMode(simStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return simSuccess;
}

simError_t simStreamIsCapturing(simStream_t stream, simStreamCaptureStatus* status) {
  SIM_TRY(sim::next_call());
  *status = resolve(stream).capture ? simStreamCaptureStatusActive : simStreamCaptureStatusNone;
  return simSuccess;
}

simError_t simStreamBeginCapture(simStream_t stream, simStreamCaptureMode) {
  SIM_TRY(enter());
  stream->capture = std::make_unique<SimGraph>();
  if (open_captures++ == 0) captures_ruined = false;
  return simSuccess;
}

simError_t simStreamEndCapture(simStream_t stream, simGraph_t* graph) {
  std::unique_ptr<SimGraph> captured = std::move(stream->capture);
  --open_captures;
  if (captures_ruined) return simErrorStreamCaptureInvalidated;
  *graph = captured.release();
  return simSuccess;
}

simError_t simGraphInstantiateWithFlags(simGraphExec_t* exec, simGraph_t graph, unsigned) {
  *exec = new SimGraph(*graph);
  return simSuccess;
}

simError_t simGraphLaunch(simGraphExec_t exec, simStream_t stream) {
  SIM_TRY(enter());
  for (const sim::Operation& operation : exec->operations) SIM_TRY(submit(stream, operation));
  return simSuccess;
}

simError_t simGraphExecDestroy(simGraphExec_t exec) { return simGraphDestroy(exec); }

simError_t simGraphDestroy(simGraph_t graph) {
  delete graph;
  return simSuccess;
}
