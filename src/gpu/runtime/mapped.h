// Host memory that running kernels can reach.
//
// To free it, the runtime would wait for the whole device, and so for any closed gate. So a block
// is kept for reuse until the process ends. It starts as zeros, and is reused as it was left.
#pragma once

#include "core/error.h"

namespace sheaf::gpu {

class MappedBlock {
 public:
  MappedBlock() = default;
  MappedBlock(const MappedBlock&) = delete;
  MappedBlock& operator=(const MappedBlock&) = delete;
  ~MappedBlock();

  // Once only. The caller has made a device current, and the block serves any device.
  Status allocate(size_t bytes);
  void* get() const;

  struct Node;

 private:
  Node* node_ = nullptr;
};

// The host's side of vendor::acquire and vendor::store_release.
inline uint64_t load_acquire(const uint64_t& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}
inline void store_release(uint64_t& word, uint64_t value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

}  // namespace sheaf::gpu
