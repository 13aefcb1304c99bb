#include "gpu_memory.h"

#include <link.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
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
  const auto is_driver = [](dl_phdr_info* object, size_t, void*) {
    for (const char* name : {"libcuda.so", "libhsa-runtime64", "libze_loader.so"}) {
      if (std::strstr(object->dlpi_name, name) != nullptr) return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(is_driver, nullptr) != 0;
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
