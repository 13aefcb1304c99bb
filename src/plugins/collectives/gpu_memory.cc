#include "gpu_memory.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <initializer_list>

namespace sheaf::collectives {
namespace {

struct Stack {
  Stack() noexcept {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    pthread_attr_getstack(&attributes, &start, &bytes);
    pthread_attr_destroy(&attributes);
  }

  void* start = nullptr;
  size_t bytes = 0;
};

uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

bool has_gpu_driver() {
  for (const char* name : {"libcuda.so.1", "libhsa-runtime64.so.1", "libze_loader.so.1"}) {
    if (void* driver = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return dlclose(driver) == 0;
  }
  dlerror();  // NOLINT(concurrency-mt-unsafe): the program must not find an error waiting
  return false;
}

bool is_host_memory(const void* buffer) {
  // Most short buffers lie on the stack, and are spared the system call.
  thread_local const Stack stack;
  if (address(buffer) - address(stack.start) < stack.bytes) return true;
  // The kernel refuses to read a device's memory this way, even where the processor could.
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(buffer), 1};
  return process_vm_readv(gettid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace sheaf::collectives
