// The simulator as a third vendor: what the shim defines for CUDA and HIP.
#pragma once

#include <sheaf/kernel/elements.h>

#include <cstdint>
#include <cstring>

#include "sim/block.h"
#include "sim/device.h"
#include "sim/platform.h"
#include "sim/runtime.h"

// Not forced inline, which would make the sanitised build several times slower.
#define SHEAF_INLINE inline
#define SHEAF_DEVICE inline
#define SHEAF_DEVICE_NOINLINE
#define SHEAF_KERNEL(...)
#define SHEAF_GPU(name) sim##name
#define SHEAF_VENDOR_NAMESPACE with_simulator
#define SHEAF_EXTERN_IS_WEAK

namespace sheaf::kernel::vendor {

constexpr const char* kName = "simulated";
constexpr sheaf_backend_t kBackend = SHEAF_CUDA;
using DeviceProperties = simDeviceProp;
constexpr const char* kArchitectureOption = "--with-cuda-arch";
inline bool lacks_kernel(simError_t error) { return error == simErrorNoKernelImageForDevice; }
constexpr simDeviceAttr kMultiprocessorCount = simDevAttrMultiProcessorCount;
constexpr simDeviceAttr kClockKilohertz = simDevAttrClockRate;
constexpr const char* kLaunchBlockingVariables[] = {"CUDA_LAUNCH_BLOCKING"};

struct Words {
  uint32_t word[4];
};
struct WordPair {
  uint32_t word[2];
};

template <class T, class Widened = T>
Widened load_if(bool is_active, const void* buffer, size_t offset) {
  const auto* address = reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(buffer) + offset);
  T value{};
  if (sim::access(sim::Direction::kLoad, is_active, address, sizeof value))
    std::memcpy(&value, address, sizeof value);
  return value;
}
template <class T>
void store_if(bool is_active, void* buffer, size_t offset, T value) {
  auto* address = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(buffer) + offset);
  if (sim::access(sim::Direction::kStore, is_active, address, sizeof value))
    std::memcpy(address, &value, sizeof value);
}

template <class T>
T load(const void* address) {
  return load_if<T>(true, address, 0);
}
template <class T>
void store(void* address, T value) {
  store_if(true, address, 0, value);
}

template <size_t N>
void shuffle(uint32_t (&words)[N], uint32_t lane) {
  sim::shuffle(words, N, lane);
}

template <class T>
T pinned(T value) {
  return value;
}
template <class T>
T pinned_uniform(T value) {
  return value;
}
inline uint32_t unhoisted(uint32_t value) { return value; }

inline uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t shift) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> shift);
}

// The kernels use NVIDIA's kind, which is the harder, and a test tries AMD's.
using Selectors = NibbleSelectors;
inline uint32_t permute(uint32_t low, uint32_t high, uint32_t selectors, int width) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t selector = selectors >> (width * i) & ((1U << width) - 1);
    // On hardware, a larger selector means something else.
    result |= (selector < 8 ? static_cast<uint8_t>(bytes >> (8 * selector)) : 0xEEU) << (8 * i);
  }
  return result;
}
inline uint32_t permute(NibbleSelectors, uint32_t low, uint32_t high, uint32_t selectors) {
  return permute(low, high, selectors, 4);
}
inline uint32_t permute(ByteSelectors, uint32_t low, uint32_t high, uint32_t selectors) {
  return permute(low, high, selectors, 8);
}

inline int32_t peek(const int32_t* word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
inline void poke(int32_t* word, int32_t value) {
  if (sim::may_access(word, sizeof *word)) __atomic_store_n(word, value, __ATOMIC_RELAXED);
}
inline int32_t compare_and_swap(int32_t* word, int32_t from, int32_t to) {
  __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return from;
}

inline void add_in_block(int64_t* word, int64_t amount) {
  __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}
inline void add_on_device(int64_t* word, int64_t amount) {
  if (sim::may_access(word, sizeof *word)) add_in_block(word, amount);
}

using sim::block_count;
using sim::block_index;
using sim::clock_ticks;
using sim::doze;
using sim::index_in_block;
using sim::is_coherent;
using sim::thread_count;
using sim::thread_index;

// The compiler may copy a call, so a barrier is known by its line.
inline void block_barrier(int line = __builtin_LINE()) { sim::block_barrier(line); }

template <class T>
T& block_shared() {
  static const size_t offset = sim::reserve_shared(sizeof(T));
  return *reinterpret_cast<T*>(sim::shared_memory() + offset);
}

inline simError_t forbids_persistent_kernel(int* forbids, int device) {
  return simDeviceGetAttribute(forbids, simDevAttrKernelExecTimeout, device);
}
inline simError_t allocate_mapped(void** memory, size_t bytes) {
  return simHostAlloc(memory, bytes);
}
inline simError_t allocate_coherent(void** memory, size_t bytes) {
  return simMallocFineGrained(memory, bytes);
}
inline uint64_t load_relaxed(const uint64_t* word) {
  return __atomic_load_n(word, __ATOMIC_RELAXED);
}
// A load and not a fence, which TSan would not understand.
inline void acquire(const uint64_t* word) { __atomic_load_n(word, __ATOMIC_ACQUIRE); }
// On hardware a kernel ends at its fault, and reports nothing after it.
inline void store_release(uint64_t* word, uint64_t value) {
  if (sim::fault() == simSuccess) __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

using sim::RdmaOrdering;
inline RdmaOrdering rdma_ordering(int) {
  return sim::platform().is_rocm ? RdmaOrdering::kAllDevices : sim::platform().rdma_ordering;
}
inline simError_t find_owner(const void* buffer, int* device) {
  return simFindOwner(buffer, device);
}
inline simError_t flush_rdma_writes() { return simFlushRdmaWrites(); }

inline bool is_shared_library() { return sim::platform().is_rocm; }
using sim::loads_kernels_lazily;

using Context = int;
inline simError_t get_context(Context* context, int* device, bool* is_bound) {
  *context = simGetContext();
  *is_bound = *context >= 0;
  return simGetDevice(device);
}
inline void set_context(Context context) { simSetContext(context); }

inline bool has_queues_by_priority() { return sim::platform().is_rocm; }
inline bool is_mps_client(int) { return sim::platform().is_mps; }
inline bool capture_spoils_events() { return sim::platform().is_rocm; }

inline simStream_t stream_of(void* handle) { return static_cast<simStream_t>(handle); }

template <class Arguments>
simError_t preload(void (*kernel)(Arguments)) {
  return simLoadKernel(reinterpret_cast<const void*>(kernel));
}

template <class Arguments>
simError_t launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, simStream_t stream,
                  const Arguments& arguments) {
  return simLaunch([kernel, arguments] { kernel(arguments); }, blocks, threads, stream,
                   reinterpret_cast<const void*>(kernel));
}

}  // namespace sheaf::kernel::vendor
