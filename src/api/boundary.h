// What every C entry point shares.
#pragma once

#include "core/struct_size.h"
#include "cpu/runtime/direct_queue.h"
#include "executor/executor.h"

namespace sheaf::api {

// Calls `action` on the executor's queue, or on the calling thread's for the NULL executor.
template <class Action>
Status on_queue(Executor* executor, Action action) {
  return guarded([&] {
    if (executor != nullptr) return executor->use(action);
    cpu::DirectQueue host;
    return action(host);
  });
}

inline Status post(Executor* executor, Batch tasks) {
  return on_queue(executor, [&](auto& queue) { return queue.post(tasks); });
}

inline Status health(const Executor* executor) {
  return executor != nullptr ? executor->health() : SHEAF_OK;
}

inline Status require(const void* pointer, const char* name) {
  if (pointer != nullptr) return SHEAF_OK;
  fail(SHEAF_ERR_INVALID_ARG, "%s is NULL", name);
  return SHEAF_ERR_INVALID_ARG;  // spelled out, since an analyser cannot see what `fail` returns
}

template <class Struct>
Status check_size(const Struct* given, const char* name) {
  SHEAF_TRY(require(given, name));
  char why[160];
  return has_valid_size(*given, name, why) ? SHEAF_OK : fail(SHEAF_ERR_INVALID_ARG, "%s", why);
}

SHEAF_ALWAYS_INLINE bool is_array_of_pointers(const void* array) {
  return array != nullptr && address(array) % alignof(void*) == 0;
}

inline Status require_array(const void* array, const char* name) {
  if (is_array_of_pointers(array)) return SHEAF_OK;
  SHEAF_TRY(require(array, name));
  return fail(SHEAF_ERR_INVALID_ARG, "%s is %p; an array of pointers must be aligned to %zu", name,
              array, alignof(void*));
}

}  // namespace sheaf::api
