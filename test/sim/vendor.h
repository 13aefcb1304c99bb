// The simulator as a third vendor: what <sheaf/kernel/vendor.h> defines for CUDA and HIP.
#pragma once

#include <cstdint>
#include <cstring>

#include "sim/device.h"
#include "sim/runtime.h"

// Not forced inline, which would make the sanitised build several times slower.
#define SHEAF_INLINE inline
#define SHEAF_DEVICE inline
#define SHEAF_KERNEL(threads)
#define SHEAF_GPU(name) sim##name

namespace sheaf::kernel::vendor {

constexpr const char* kName = "simulated";
using DeviceProperties = simDeviceProp;
constexpr simError_t kNoKernelForDevice = simErrorNoKernelImageForDevice;
constexpr simDeviceAttr kMultiprocessorCount = simDevAttrMultiProcessorCount;

struct Words {
  uint32_t word[4];
};

template <class T>
T load(const void* address) {
  T value{};
  if (sim::may_access(address, sizeof value)) std::memcpy(&value, address, sizeof value);
  return value;
}
template <class T>
void store(void* address, T value) {
  if (sim::may_access(address, sizeof value)) std::memcpy(address, &value, sizeof value);
}

inline uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t shift) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> shift);
}

using sim::thread_count;
using sim::thread_index;

template <class Arguments>
simError_t launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, simStream_t stream,
                  const Arguments& arguments) {
  return simLaunch([kernel, arguments] { kernel(arguments); }, blocks, threads, stream);
}

}  // namespace sheaf::kernel::vendor
