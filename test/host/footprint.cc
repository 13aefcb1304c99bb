// A direct CPU reduce uses no heap, and no more stack for a large task than for a small one.
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "config.h"
#include "support/expect.h"
#include "support/oracle.h"

#if !SHEAF_SANITIZED  // a sanitizer brings its own allocator and stack layout

namespace {
thread_local long allocations = 0;
}

// These replace glibc's for the whole process. NOLINTBEGIN(*-reserved-identifier,*-parameter-name)
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(size_t n, size_t size) noexcept { return ++allocations, __libc_calloc(n, size); }
void* realloc(void* old, size_t size) noexcept { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(size_t align, size_t size) noexcept {
  return ++allocations, __libc_memalign(align, size);
}
int posix_memalign(void** out, size_t align, size_t size) noexcept {
  *out = aligned_alloc(align, size);
  return *out != nullptr ? 0 : ENOMEM;
}
}
#pragma GCC visibility pop
// NOLINTEND(*-reserved-identifier,*-parameter-name)

namespace sheaf::test {
namespace {

struct Workload {
  Workload(size_t n_sources, size_t bytes) : src(bytes), dst(bytes), list(n_sources, src.data()) {}

  bool run(sheaf_executor_t* ex, sheaf_dtype_t dtype, sheaf_op_t op) {
    const size_t count = dst.size() / sheaf_dtype_size(dtype);
    return sheaf_reduce(ex, dst.data(), list.data(), list.size(), count, dtype, op, 0.5) == 0 &&
           sheaf_reduce_strided(ex, dst.data(), src.data(), src.data(), list.size() - 1, 0, count,
                                dtype, op, 1) == 0 &&
           sheaf_sync(ex) == 0;
  }

  std::vector<uint8_t> src;
  std::vector<uint8_t> dst;
  std::vector<const void*> list;
};

TEST(Footprint, NoHeapAllocation) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  sheaf_executor_t* direct = nullptr;
  for (sheaf_executor_t** ex : {static_cast<sheaf_executor_t**>(nullptr), &direct}) {
    // The NULL executor goes first, so that the library's first call is counted too.
    if (ex != nullptr) {
      const long before = allocations;
      ASSERT_OK(sheaf_executor_create(&params, ex));
      ASSERT_GT(allocations, before) << "the library's allocations are not being counted";
    }
    Workload works[] = {{1, 16}, {65536, 80}, {3, 20 << 20}};
    for (Workload& work : works) {
      for (const sheaf_dtype_t dtype : oracle::all_types()) {
        const long before = allocations;
        const bool ran = work.run(direct, dtype, SHEAF_AVG);
        ASSERT_EQ(allocations, before) << sheaf_dtype_name(dtype);
        ASSERT_TRUE(ran) << sheaf_last_error();
      }
    }
  }
  EXPECT_OK(sheaf_executor_destroy(direct));
}

// Runs on a painted stack, and measures how much of the paint is gone.
size_t stack_used(Workload* work) {
  std::vector<uint8_t> stack(size_t{1} << 20, 0xA5);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto body = [](void* argument) -> void* {
    EXPECT_TRUE(static_cast<Workload*>(argument)->run(nullptr, SHEAF_BFLOAT16, SHEAF_AVG));
    return nullptr;
  };
  pthread_t thread{};
  EXPECT_EQ(pthread_create(&thread, &attributes, body, work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack.end() -
         std::find_if(stack.begin(), stack.end(), [](uint8_t byte) { return byte != 0xA5; });
}

TEST(Footprint, StackIsLevel) {
  Workload small(2, 1000);
  Workload many(65536, 1000);
  Workload large(2, 64 << 20);
  stack_used(&small);  // the loader binds symbols on first use, with a deep stack
  const size_t least = stack_used(&small);
  EXPECT_LE(stack_used(&many), least + 1024);
  EXPECT_LE(stack_used(&large), least + 1024);
}

}  // namespace
}  // namespace sheaf::test

#else
TEST(Footprint, Measured) { GTEST_SKIP() << "a sanitizer hides the allocator and the stack"; }
#endif
