// What an application does with a GPU runtime, behind one interface. driver.cu is built once per
// vendor as a module, so that the tests and benchmarks link no GPU library themselves.
#pragma once

#include <dlfcn.h>
#include <sheaf/sheaf.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/extent.h"

namespace sheaf::test {

// Any failure throws.
class Driver {
 public:
  virtual int current_device() const = 0;
  virtual void set_device(int device) const = 0;

  // It may wait for the whole device.
  virtual void* create_stream() const = 0;
  virtual void destroy_stream(void* stream) const = 0;
  virtual void synchronize(void* stream) const = 0;
  virtual void copy(void* stream, void* dst, const void* src, size_t bytes) const = 0;
  // Later work on the stream waits until the result is called, or for kMaxWait. It is a kernel
  // that waits, since the host callbacks of different streams have no order and may take turns.
  virtual std::function<void()> hold(void* stream) const = 0;
  // Whether that many streams can be held while yet another runs.
  virtual bool has_queues_for(int held_streams) const = 0;
  virtual bool loads_kernels_lazily() const = 0;
  virtual void* per_thread_stream() const = 0;
  // Whether the calling thread has a context, as it has once it chooses a device.
  virtual bool has_context() const = 0;
  // Whether a persistent kernel may run on this device, and take tasks on that memory.
  virtual bool suits_persistent_kernel(const void* memory) const = 0;

  // On the simulator, a kernel then faults outside these buffers. An empty list lifts the fence.
  virtual void fence(const uint8_t* base, const std::vector<Extent>& buffers) const = 0;

  virtual void wait_for_event(void* stream, void* native_event) const = 0;

  // Each of these may wait for the whole device.
  virtual void synchronize_device() const = 0;
  virtual void allocate_and_free() const = 0;
  // Launches a kernel that has not run before, as long as the driver has any left.
  virtual void launch_new_kernel(void* stream) const = 0;

  // One of the operators of operators.h, as this vendor's compiler has built it.
  virtual void add_kernels(size_t which, sheaf_op_params_t* params) const = 0;

  // Records what `record` posts, in the strictest capture mode. The result replays it.
  virtual std::function<void()> capture(void* stream,
                                        const std::function<void()>& record) const = 0;

  bool allows_gates(int streams) const {
    return !loads_kernels_lazily() && has_queues_for(streams + 1);
  }

 protected:
  ~Driver() = default;
};

// `vendor` is cuda, hip or sim. The module lies in $SHEAF_TEST_DRIVERS, or on the library path.
inline const Driver& load_driver(const std::string& vendor) {
  const char* directory = secure_getenv("SHEAF_TEST_DRIVERS");
  const std::string path =
      (directory != nullptr ? directory + std::string("/") : "") + "driver_" + vendor + ".so";
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "sheaf_test_driver") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
  return *reinterpret_cast<const Driver* (*)()>(entry)();
}

}  // namespace sheaf::test
