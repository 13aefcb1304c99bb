// Whose rules the simulated runtime follows. Where releases differ, it takes the worst of each.
#pragma once

#pragma GCC visibility push(default)
namespace sim {

// What a request for fine-grained memory gives on an AMD GPU.
enum class FineGrained { kGranted, kRefused, kSilentlyCoarse };

// Whose running kernels see a network card's writes to a GPU's memory.
enum class RdmaOrdering { kNone, kOwner, kAllDevices };

struct Platform {
  // A warp has 64 lanes, and not 32.
  // Each priority has four hardware queues, in which a stream stays for life and only one operation
  // runs at a time. No stream can be queried or waited for during a capture, whatever the thread's
  // mode. Nor can an event whose stream is under capture.
  bool is_rocm = false;
  FineGrained fine_grained = FineGrained::kGranted;
  // CUDA has as many queues as CUDA_DEVICE_MAX_CONNECTIONS says. By default that is 8, or here 2.
  bool is_mps = false;
  RdmaOrdering rdma_ordering = RdmaOrdering::kOwner;  // of every device, on CUDA
  bool flushes_rdma_writes = true;
};

// At first that which SHEAF_SIM_PLATFORM names: cuda, mps, rocm, rocm_refusing or rocm_coarse.
Platform platform();
// As on CUDA: unless CUDA_MODULE_LOADING is EAGER.
bool loads_kernels_lazily();
// For streams that are made later. Call it while the device is idle.
void set_platform(Platform platform);

}  // namespace sim
#pragma GCC visibility pop
