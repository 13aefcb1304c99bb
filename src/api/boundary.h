// What every C entry point shares.
#pragma once

#include <exception>
#include <new>

#include "cpu/backend.h"
#include "executor/executor.h"

namespace sheaf::api {

// Turns an exception into a status. A cancelled thread's unwinding is let through.
template <class Body>
Status guarded(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return fail(SHEAF_ERR_NO_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return fail(SHEAF_ERR_NO_MEMORY, "the system refused a resource: %s", error.what());
  }
}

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

// Whether two buffers of `bytes` each share a byte, though they start at different addresses.
inline bool overlap_partly(uintptr_t a, uintptr_t b, size_t bytes) {
  return a != b && (a < b ? b - a : a - b) < bytes;
}

}  // namespace sheaf::api
