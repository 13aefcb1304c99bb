#include "sim/runtime.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "sim/block.h"
#include "sim/device.h"
#include "sim/platform.h"
#include "sim/streams.h"

#define SIM_TRY(call)                      \
  do {                                     \
    const simError_t error = (call);       \
    if (error != simSuccess) return error; \
  } while (false)

struct SimGraph {
  std::vector<sim::Operation> operations;
};

struct SimStream {
  SimStream(int on_device, int of_priority) : device(on_device), priority(of_priority) {}
  const int device;
  const int priority;
  std::unique_ptr<SimGraph> capture;
  // Other threads look at this, and events outlive the stream.
  const std::shared_ptr<std::atomic<bool>> is_capturing =
      std::make_shared<std::atomic<bool>>(false);
  const std::shared_ptr<sim::StreamThread> queue =
      std::make_shared<sim::StreamThread>(device, priority);
};

// Of the latest record, which may outlive the event.
struct SimEvent {
  int device;
  sim::Milestone reached;
  std::shared_ptr<std::atomic<bool>> stream_is_capturing = nullptr;
};

namespace {

constexpr int kDevices = 2;

thread_local int current_device = 0;
thread_local bool has_current_context = false;
std::atomic<bool> contexts[kDevices];
std::atomic<long> flushes{0};
thread_local simStreamCaptureMode capture_mode = simStreamCaptureModeGlobal;
thread_local simError_t last_error = simSuccess;
std::atomic<int> open_captures{0};
std::atomic<bool> captures_ruined{false};
std::atomic<long> resources{0};
std::atomic<int> kernels_loading{0};

struct Context {
  std::mutex mutex;
  std::set<SimStream*> streams;
  std::set<std::pair<int, const void*>> kernels;
  std::vector<void*> mapped;
  std::map<const void*, std::pair<size_t, int>> allocations;  // their sizes and devices
};

// Never destroyed, so that a process may exit with work pending.
Context& context() {
  static auto* const instance = new Context;
  return *instance;
}

SimStream* create_stream(int device, int priority = 0) {
  auto* stream = new SimStream(device, priority);
  const std::lock_guard<std::mutex> lock(context().mutex);
  context().streams.insert(stream);
  return stream;
}

struct DestroyStream {
  void operator()(SimStream* stream) const {
    std::unique_lock<std::mutex> lock(context().mutex);
    context().streams.erase(stream);
    lock.unlock();
    delete stream;
  }
};

void drain_all() {
  std::vector<std::shared_ptr<sim::StreamThread>> queues;
  std::unique_lock<std::mutex> lock(context().mutex);
  for (const SimStream* stream : context().streams) queues.push_back(stream->queue);
  lock.unlock();
  for (const auto& queue : queues) queue->drain();
}

// As the real runtimes may, it waits for the device at exit, and then cannot be called.
std::atomic<bool> torn_down{false};
void tear_down() {
  drain_all();
  torn_down = true;
}

void load(const void* kernel) {
  {
    const std::lock_guard<std::mutex> lock(context().mutex);
    if (!context().kernels.emplace(current_device, kernel).second) return;
  }
  ++kernels_loading;
  drain_all();
  --kernels_loading;
}

SimStream& resolve(simStream_t stream) {
  static SimStream* const kDefaults[kDevices] = {create_stream(0), create_stream(1)};
  if (stream != simStreamPerThread) return stream != nullptr ? *stream : *kDefaults[current_device];
  thread_local std::unique_ptr<SimStream, DestroyStream> own[kDevices];
  if (own[current_device] == nullptr) own[current_device].reset(create_stream(current_device));
  return *own[current_device];
}

void bind_context() { has_current_context = contexts[current_device] = true; }

// A planned failure passes over a call that is not counted.
simError_t enter(bool counted = true) {
  if (torn_down) std::abort();
  bind_context();
  while (kernels_loading > 0) std::this_thread::yield();
  if (counted) SIM_TRY(sim::next_call());
  return sim::fault();
}

simError_t ruin_captures() {
  captures_ruined = true;
  return simErrorStreamCaptureUnsupported;
}

// For the calls that any open capture forbids, unless this thread has relaxed its mode.
simError_t enter_unsafe(bool counted = true) {
  SIM_TRY(enter(counted));
  return open_captures > 0 && capture_mode == simStreamCaptureModeGlobal ? ruin_captures()
                                                                         : simSuccess;
}

simError_t refuse(simError_t error) { return last_error = error; }

// ROCm 5.7 and 6.0 do this for a stream's query and wait, and leave the capture valid.
simError_t check_no_capture_on_rocm() {
  return open_captures > 0 && sim::platform().is_rocm ? refuse(simErrorStreamCaptureUnsupported)
                                                      : simSuccess;
}

// In ROCm 6.2 and later.
bool is_spoiled(simEvent_t event) {
  return event->stream_is_capturing != nullptr && *event->stream_is_capturing &&
         sim::platform().is_rocm;
}

// For a query. How often one finds nothing depends on timing, so a sweep does not count those.
simError_t answer(bool ready) {
  SIM_TRY(enter_unsafe(ready));
  return ready ? simSuccess : simErrorNotReady;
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
    stream.queue->push(std::move(operation));
  }
  return simSuccess;
}

simError_t allocate(void** memory, size_t bytes) {
  constexpr size_t kDeviceBytes = size_t{4} << 30;
  if (bytes > kDeviceBytes || posix_memalign(memory, 256, bytes) != 0) {
    return simErrorMemoryAllocation;
  }
  ++resources;
  const std::lock_guard<std::mutex> lock(context().mutex);
  context().allocations[*memory] = {bytes, current_device};
  return simSuccess;
}

void release(void* memory) {
  {
    const std::lock_guard<std::mutex> lock(context().mutex);
    context().allocations.erase(memory);
  }
  sim::make_fine(memory);
  std::free(memory);
  --resources;
}

}  // namespace

long sim::live_resources() { return resources; }

long sim::live_streams() {
  const std::lock_guard<std::mutex> lock(context().mutex);
  return static_cast<long>(context().streams.size());
}

bool sim::has_context(int device) { return contexts[device]; }

void sim::forget_contexts() {
  for (auto& exists : contexts) exists = false;
}

long sim::rdma_flushes() { return flushes; }

bool sim::is_loading_a_kernel() { return kernels_loading > 0; }

long sim::mapped_allocations() {
  const std::lock_guard<std::mutex> lock(context().mutex);
  return static_cast<long>(context().mapped.size());
}

const char* simGetErrorString(simError_t error) {
  if (error == simErrorMisalignedAddress) return "misaligned address";
  if (error == simErrorIllegalAddress) return "illegal address";
  if (error == simErrorIllegalInstruction) return "a barrier or shuffle that some threads miss";
  return error == simErrorMemoryAllocation ? "out of memory" : "simulated error";
}

simError_t simGetLastError() { return std::exchange(last_error, simSuccess); }

// ---- Devices. These calls work after a fault. ----

simError_t simGetDeviceCount(int* count) {
  [[maybe_unused]] static const int registered = std::atexit(tear_down);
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
  simSetContext(device);
  return simSuccess;
}

int simGetContext() { return has_current_context ? current_device : -1; }

void simSetContext(int context) {
  current_device = std::max(context, 0);
  has_current_context = false;
  if (context >= 0) bind_context();
}

simError_t simGetDeviceProperties(simDeviceProp* properties, int device) {
  SIM_TRY(sim::next_call());
  std::snprintf(properties->name, sizeof properties->name, "Sheaf simulator");
  return check_device(device);
}

simError_t simDeviceGetAttribute(int* value, simDeviceAttr attribute, int device) {
  SIM_TRY(sim::next_call());
  // One multiprocessor, so that a test of modest size fills the grid.
  if (attribute == simDevAttrMultiProcessorCount) *value = 1;
  if (attribute == simDevAttrClockRate) *value = 1'000'000;
  if (attribute == simDevAttrKernelExecTimeout) *value = sim::has_watchdog() ? 1 : 0;
  return check_device(device);
}

simError_t simDeviceGetStreamPriorityRange(int* least, int* greatest) {
  bind_context();
  *least = sim::platform().is_rocm ? 1 : 0;
  *greatest = -1;
  return sim::next_call();
}

// ---- Memory. A release that fails still releases, so that a leak is always the caller's. ----

simError_t simHostAlloc(void** memory, size_t bytes) {
  SIM_TRY(enter_unsafe());
  if (posix_memalign(memory, 4096, bytes) != 0) return simErrorMemoryAllocation;
  const std::lock_guard<std::mutex> lock(context().mutex);
  context().mapped.push_back(*memory);
  return simSuccess;
}

simError_t simMalloc(void** memory, size_t bytes) {
  SIM_TRY(enter_unsafe());
  SIM_TRY(allocate(memory, bytes));
  if (sim::platform().is_rocm) sim::make_coarse({*memory, bytes});
  return simSuccess;
}

simError_t simMallocFineGrained(void** memory, size_t bytes) {
  const sim::FineGrained answer = sim::platform().fine_grained;
  if (answer == sim::FineGrained::kRefused) return refuse(simErrorMemoryAllocation);
  SIM_TRY(simMalloc(memory, bytes));
  if (answer == sim::FineGrained::kGranted) sim::make_fine(*memory);
  return simSuccess;
}

simError_t simFree(void* memory) {
  drain_all();
  release(memory);
  return enter_unsafe();
}

simError_t simFindOwner(const void* memory, int* device) {
  SIM_TRY(enter());
  const std::lock_guard<std::mutex> lock(context().mutex);
  *device = -1;
  const auto after = context().allocations.upper_bound(memory);
  if (after == context().allocations.begin()) return simSuccess;
  const auto& [start, allocation] = *std::prev(after);
  if (memory < static_cast<const char*>(start) + allocation.first) *device = allocation.second;
  return simSuccess;
}

simError_t simFlushRdmaWrites() {
  SIM_TRY(enter());
  if (!sim::platform().flushes_rdma_writes) return simErrorNotSupported;
  ++flushes;
  return simSuccess;
}

simError_t simMallocAsync(void** memory, size_t bytes, simStream_t stream) {
  SIM_TRY(enter_unsafe());
  SIM_TRY(check_not_capturing(stream));
  return allocate(memory, bytes);
}

simError_t simFreeAsync(void* memory, simStream_t stream) {
  SIM_TRY(submit(stream, {[memory] { release(memory); }}));
  return enter_unsafe();
}

simError_t simMemcpyAsync(void* dst, const void* src, size_t bytes, simMemcpyKind,
                          simStream_t stream) {
  SIM_TRY(enter());
  return submit(stream, {[=] { std::memcpy(dst, src, bytes); }});
}

// ---- Streams ----

simError_t simStreamCreateWithFlags(simStream_t* stream, unsigned flags) {
  return simStreamCreateWithPriority(stream, flags, 0);
}

simError_t simStreamCreateWithPriority(simStream_t* stream, unsigned, int priority) {
  SIM_TRY(enter());
  drain_all();
  *stream = create_stream(current_device, priority);
  return simSuccess;
}

simError_t simStreamGetPriority(simStream_t stream, int* priority) {
  *priority = resolve(stream).priority;
  return enter();
}

simError_t simDeviceSynchronize() {
  drain_all();
  return enter_unsafe();
}

simError_t simStreamQuery(simStream_t stream) {
  SIM_TRY(check_no_capture_on_rocm());
  return answer(resolve(stream).queue->is_idle());
}

simError_t simStreamWaitEvent(simStream_t stream, simEvent_t event, unsigned) {
  if (is_spoiled(event)) return refuse(simErrorStreamCaptureIsolation);
  SIM_TRY(enter());
  return submit(stream, {nullptr, event->reached});
}

simError_t simStreamDestroy(simStream_t stream) {
  DestroyStream()(stream);
  return enter();
}

simError_t simStreamSynchronize(simStream_t stream) {
  SIM_TRY(check_not_capturing(stream));
  SIM_TRY(check_no_capture_on_rocm());
  resolve(stream).queue->drain();
  return enter_unsafe();
}

simError_t simLoadKernel(const void* kernel) {
  SIM_TRY(enter());
  load(kernel);
  return simSuccess;
}

simError_t simLaunch(std::function<void()> thread, unsigned blocks, unsigned threads,
                     simStream_t stream, const void* kernel) {
  SIM_TRY(enter());
  if (kernel != nullptr) load(kernel);
  if (blocks == 0 || threads == 0 || threads > 1024) return simErrorInvalidConfiguration;
  return submit(stream, {[thread = std::move(thread), blocks, threads] {
                  if (sim::fault() == simSuccess) sim::run_grid(thread, blocks, threads);
                }});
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
  event->stream_is_capturing = resolve(stream).is_capturing;
  return submit(stream, {[reached = event->reached] { *reached = true; }});
}

simError_t simEventQuery(simEvent_t event) {
  if (!is_spoiled(event)) return answer(*event->reached);
  ruin_captures();
  return refuse(simErrorCapturedEvent);
}

// ---- Graphs ----

simError_t simThreadExchangeStreamCaptureMode(simStreamCaptureMode* mode) {
  bind_context();
  std::swap(*mode, capture_mode);
  return simSuccess;
}

simError_t simStreamIsCapturing(simStream_t stream, simStreamCaptureStatus* status) {
  SIM_TRY(sim::next_call());
  bind_context();
  SimStream* asked = stream != nullptr && stream != simStreamPerThread ? stream : &resolve(stream);
  const std::lock_guard<std::mutex> lock(context().mutex);
  if (context().streams.count(asked) == 0) return refuse(simErrorInvalidResourceHandle);
  *status = *asked->is_capturing ? simStreamCaptureStatusActive : simStreamCaptureStatusNone;
  return simSuccess;
}

simError_t simStreamBeginCapture(simStream_t stream, simStreamCaptureMode) {
  SIM_TRY(enter());
  stream->capture = std::make_unique<SimGraph>();
  if (open_captures++ == 0) captures_ruined = false;
  *stream->is_capturing = true;
  return simSuccess;
}

simError_t simStreamEndCapture(simStream_t stream, simGraph_t* graph) {
  std::unique_ptr<SimGraph> captured = std::move(stream->capture);
  *stream->is_capturing = false;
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
