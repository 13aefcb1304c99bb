// What every C entry point shares.
#pragma once

#include "cpu/host_stream.h"
#include "executor/executor.h"

namespace sheaf::api {

// Calls `action` on the executor's stream, or on the calling thread's for the NULL executor.
template <class Action>
Status on_stream(Executor* executor, Action action) {
  return guarded([&] {
    if (executor != nullptr) return executor->use(action);
    cpu::HostStream host;
    return action(host);
  });
}

inline Status health(const Executor* executor) {
  return executor != nullptr ? executor->health() : SHEAF_OK;
}

inline Status require(const void* pointer, const char* name) {
  return pointer != nullptr ? SHEAF_OK : fail(SHEAF_ERR_INVALID_ARG, "%s is NULL", name);
}

inline uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

inline Status require_array(const void* array, const char* name) {
  if (address(array) % alignof(void*) == 0) return require(array, name);
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %p; an array of pointers must be aligned to %zu", name,
              array, alignof(void*));
}

// Whether two buffers of `bytes` each share a byte, though they start at different addresses.
inline bool overlap_partly(uintptr_t a, uintptr_t b, size_t bytes) {
  return a != b && (a < b ? b - a : a - b) < bytes;
}

}  // namespace sheaf::api
