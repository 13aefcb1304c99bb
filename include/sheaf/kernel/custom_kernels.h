// What <sheaf/kernel/custom.h> makes of an operator, and the library calls.
#pragma once

#include <sheaf/kernel/task.h>
#include <sheaf/sheaf.h>

namespace sheaf::kernel {

// Source pointers that travel in the parameters of a user's kernel.
constexpr size_t kCustomSourcesByValue = 128;

struct CustomLaunch {
  Fold fold;
  // With more pointers than go by value, their list is in device memory.
  ListedThenStrided sources;
  bool is_aligned_alike;
  unsigned max_blocks;
  void* stream;
};

// Folds the bytes from `start` on. A task is far if it does not fit the caches.
using CustomFold = void (*)(const Fold&, const ListedThenStrided&, size_t start, bool is_far);

}  // namespace sheaf::kernel

struct sheaf_kernels {
  unsigned version;  // SHEAF_VERSION of the headers. It stays first, and says what the rest is.
  sheaf_backend_t backend;
  size_t element_size;
  size_t element_alignment;
  bool is_defined;  // on the host. Only an operator that is declared weak may not be.

  // For the CPU.
  sheaf::kernel::CustomFold fold;
  sheaf::kernel::CustomFold fold_with_avx2;  // or nullptr

  // For a GPU. Each gives an error code of the vendor's.
  int (*preload)();
  int (*launch)(const sheaf::kernel::CustomLaunch&);
  // For an operator that is declared weak, or nullptr. Its kernel tells whether the device has it.
  int (*launch_probe)(uint64_t* is_defined, void* stream);
};
