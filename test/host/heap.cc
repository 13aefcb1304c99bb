#include "host/heap.h"

#include <atomic>
#include <cerrno>
#include <cstddef>

#include "config.h"

#if !SHEAF_SANITIZED

namespace {

std::atomic<long> allocation_count{0};
std::atomic<long> block_count{0};
std::atomic<long> failing_allocation{-1};

template <class Allocate>
void* counted(Allocate allocate) {
  void* block = allocation_count++ == failing_allocation ? nullptr : allocate();
  if (block == nullptr) errno = ENOMEM;
  if (block != nullptr) ++block_count;
  return block;
}

}  // namespace

namespace sheaf::test::heap {

long allocations() { return allocation_count; }
long live_blocks() { return block_count; }
void fail_after(long count) { failing_allocation = allocation_count + count; }
bool stop_failing() { return failing_allocation.exchange(-1) < allocation_count; }

}  // namespace sheaf::test::heap

// These replace glibc's for the whole process. NOLINTBEGIN(*-parameter-name)
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

void* malloc(size_t size) noexcept {
  return counted([&] { return __libc_malloc(size); });
}
void* calloc(size_t n, size_t size) noexcept {
  return counted([&] { return __libc_calloc(n, size); });
}
void* realloc(void* old, size_t size) noexcept {
  void* block = counted([&] { return __libc_realloc(old, size); });
  if (block != nullptr && old != nullptr) --block_count;
  return block;
}
void* aligned_alloc(size_t align, size_t size) noexcept {
  return counted([&] { return __libc_memalign(align, size); });
}
int posix_memalign(void** out, size_t align, size_t size) noexcept {
  *out = aligned_alloc(align, size);
  return *out != nullptr ? 0 : ENOMEM;
}
void free(void* block) noexcept {
  if (block != nullptr) --block_count;
  __libc_free(block);
}
}
#pragma GCC visibility pop
// NOLINTEND(*-parameter-name)

#endif
