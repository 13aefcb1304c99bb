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

// A program built against a later header may pass a longer struct, if it leaves the new fields 0.
template <class Struct>
Status check_size(const Struct* given, const char* name) {
  constexpr size_t kLargest = 4096;  // anything beyond was never set
  SHEAF_TRY(require(given, name));
  if (given->size < sizeof *given || given->size > kLargest) {
    return fail(SHEAF_ERR_INVALID_ARG, "%s->size is %zu; it must be sizeof *%s, here %zu", name,
                given->size, name, sizeof *given);
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  for (size_t i = sizeof *given; i < given->size; ++i) {
    if (bytes[i] == 0) continue;
    return fail(SHEAF_ERR_INVALID_ARG,
                "%s->size is %zu, and byte %zu is not 0; this release knows only %zu bytes", name,
                given->size, i, sizeof *given);
  }
  return SHEAF_OK;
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
