// The simulator's runtime: the part of the CUDA and HIP API that Sheaf and its tests use, with the
// same rules. Streams are threads, and device memory is host memory.
#pragma once

#include <cstddef>
#include <functional>

#pragma GCC visibility push(default)

enum simError_t {
  simSuccess,
  simErrorInvalidValue,
  simErrorMemoryAllocation,
  simErrorInsufficientDriver,
  simErrorNoDevice,
  simErrorInvalidDevice,
  simErrorInvalidConfiguration,
  simErrorInvalidResourceHandle,
  simErrorNoKernelImageForDevice,
  simErrorNotReady,
  simErrorNotSupported,
  simErrorIllegalAddress,
  simErrorMisalignedAddress,
  simErrorIllegalInstruction,
  simErrorStreamCaptureUnsupported,
  simErrorStreamCaptureInvalidated,
  simErrorStreamCaptureImplicit,
  simErrorStreamCaptureIsolation,
  simErrorCapturedEvent,
  simErrorUnknown,
};
enum simStreamCaptureStatus { simStreamCaptureStatusNone, simStreamCaptureStatusActive };
enum simStreamCaptureMode { simStreamCaptureModeGlobal, simStreamCaptureModeRelaxed };
enum simMemcpyKind { simMemcpyDefault };
enum simDeviceAttr {
  simDevAttrMultiProcessorCount,
  simDevAttrClockRate,
  simDevAttrKernelExecTimeout
};
constexpr unsigned simEventDisableTiming = 2;
constexpr unsigned simStreamNonBlocking = 1;

struct simDeviceProp {
  char name[256];
};
using simStream_t = struct SimStream*;
using simEvent_t = struct SimEvent*;
using simGraph_t = struct SimGraph*;
using simGraphExec_t = simGraph_t;

// Another stream on each thread and device.
inline const auto simStreamPerThread = reinterpret_cast<simStream_t>(2);

const char* simGetErrorString(simError_t error);

// Gives and clears the error of this thread's last call that a platform's own rules refused.
simError_t simGetLastError();

simError_t simGetDeviceCount(int* count);
simError_t simGetDevice(int* device);
simError_t simSetDevice(int device);
// The device whose context is current, or -1 on a thread that has none. On CUDA, setting a device
// makes its context, and so does any call that needs one.
int simGetContext();
void simSetContext(int context);
simError_t simGetDeviceProperties(simDeviceProp* properties, int device);
simError_t simDeviceGetAttribute(int* value, simDeviceAttr attribute, int device);
simError_t simDeviceGetStreamPriorityRange(int* least, int* greatest);
simError_t simDeviceSynchronize();

// Mapped memory. Nothing frees it.
simError_t simHostAlloc(void** memory, size_t bytes);
simError_t simMalloc(void** memory, size_t bytes);
simError_t simMallocFineGrained(void** memory, size_t bytes);
// Waits for every stream.
simError_t simFree(void* memory);
// The device whose memory it is, or -1.
simError_t simFindOwner(const void* memory, int* device);
simError_t simFlushRdmaWrites();
simError_t simMallocAsync(void** memory, size_t bytes, simStream_t stream);
simError_t simFreeAsync(void* memory, simStream_t stream);
simError_t simMemcpyAsync(void* dst, const void* src, size_t bytes, simMemcpyKind kind,
                          simStream_t stream);

// Both wait for every stream.
simError_t simStreamCreateWithFlags(simStream_t* stream, unsigned flags);
simError_t simStreamCreateWithPriority(simStream_t* stream, unsigned flags, int priority);
simError_t simStreamGetPriority(simStream_t stream, int* priority);
simError_t simStreamQuery(simStream_t stream);
simError_t simStreamWaitEvent(simStream_t stream, simEvent_t event, unsigned flags);
simError_t simStreamDestroy(simStream_t stream);
simError_t simStreamSynchronize(simStream_t stream);

// The first time for each kernel and device, this waits for every stream, and meanwhile holds up
// the runtime calls of other threads. That is the worst that CUDA's lazy loading may do.
simError_t simLoadKernel(const void* kernel);
// Loads `kernel`, if there is one, and runs `thread` once for each thread of the grid.
simError_t simLaunch(std::function<void()> thread, unsigned blocks, unsigned threads,
                     simStream_t stream, const void* kernel = nullptr);

simError_t simEventCreateWithFlags(simEvent_t* event, unsigned flags);
simError_t simEventDestroy(simEvent_t event);
simError_t simEventRecord(simEvent_t event, simStream_t stream);
simError_t simEventQuery(simEvent_t event);

simError_t simThreadExchangeStreamCaptureMode(simStreamCaptureMode* mode);
simError_t simStreamIsCapturing(simStream_t stream, simStreamCaptureStatus* status);
simError_t simStreamBeginCapture(simStream_t stream, simStreamCaptureMode mode);
simError_t simStreamEndCapture(simStream_t stream, simGraph_t* graph);
simError_t simGraphInstantiateWithFlags(simGraphExec_t* exec, simGraph_t graph, unsigned flags);
simError_t simGraphLaunch(simGraphExec_t exec, simStream_t stream);
simError_t simGraphExecDestroy(simGraphExec_t exec);
simError_t simGraphDestroy(simGraph_t graph);

#pragma GCC visibility pop
