// The memory helpers.
#include "api/describe.h"

using namespace sheaf;

sheaf_status_t sheaf_mem_alloc(sheaf_executor_t* ex, size_t bytes, void** ptr) {
  SHEAF_TRY(api::require(ptr, "ptr"));
  if (bytes > PTRDIFF_MAX) {
    return fail(SHEAF_ERR_NO_MEMORY, "bytes is %zu, more than any device can hold", bytes);
  }
  void* memory = nullptr;
  SHEAF_TRY(api::on_queue(ex, [&](WorkQueue& queue) {
    return bytes == 0 ? SHEAF_OK : queue.allocate(bytes, &memory);
  }));
  *ptr = memory;
  return SHEAF_OK;
}

sheaf_status_t sheaf_mem_free(sheaf_executor_t* ex, void* ptr) {
  if (ptr == nullptr) return api::health(ex);
  return guarded(
      [&] { return ex != nullptr ? ex->release(ptr) : cpu::DirectQueue().release(ptr); });
}

sheaf_status_t sheaf_mem_copy(sheaf_executor_t* ex, void* dst, const void* src, size_t bytes) {
  ReduceTask checked;
  SHEAF_TRY(api::describe_copy(dst, src, bytes, &checked));
  if (bytes == 0) return api::health(ex);
  return api::on_queue(ex, [&](WorkQueue& queue) {
    return dst == src ? queue.sync() : queue.copy(dst, src, bytes);
  });
}
