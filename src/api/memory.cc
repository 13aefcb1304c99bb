// The memory helpers.
#include "api/boundary.h"

using namespace sheaf;

sheaf_status_t sheaf_mem_alloc(sheaf_executor_t* ex, size_t bytes, void** ptr) {
  SHEAF_TRY(api::require(ptr, "ptr"));
  if (bytes > PTRDIFF_MAX) {
    return fail(SHEAF_ERR_NO_MEMORY, "bytes is %zu, more than any device can hold", bytes);
  }
  void* memory = nullptr;
  SHEAF_TRY(api::on_stream(
      ex, [&](Stream& stream) { return bytes == 0 ? SHEAF_OK : stream.allocate(bytes, &memory); }));
  *ptr = memory;
  return SHEAF_OK;
}

sheaf_status_t sheaf_mem_free(sheaf_executor_t* ex, void* ptr) {
  if (ptr == nullptr) return api::health(ex);
  return api::guarded(
      [&] { return ex != nullptr ? ex->release(ptr) : cpu::HostStream().release(ptr); });
}

sheaf_status_t sheaf_mem_copy(sheaf_executor_t* ex, void* dst, const void* src, size_t bytes) {
  if (bytes == 0) return api::health(ex);
  SHEAF_TRY(api::require(dst, "dst"));
  SHEAF_TRY(api::require(src, "src"));
  const uintptr_t to = api::address(dst);
  const uintptr_t from = api::address(src);
  if (bytes > PTRDIFF_MAX || to > UINTPTR_MAX - bytes || from > UINTPTR_MAX - bytes) {
    return fail(SHEAF_ERR_INVALID_ARG, "bytes is %zu, which overflows an address", bytes);
  }
  if (api::overlap_partly(to, from, bytes)) {
    return fail(SHEAF_ERR_INVALID_ARG, "dst (%p) partly overlaps src (%p), each of %zu bytes", dst,
                src, bytes);
  }
  return api::on_stream(ex, [&](Stream& stream) {
    return dst == src ? stream.sync() : stream.copy(dst, src, bytes);
  });
}
