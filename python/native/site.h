// Where a call runs: the device of its arrays, and on a GPU, their framework's current stream.
#pragma once

#include <memory>

#include "array.h"
#include "shutdown.h"

namespace sheaf::python {

class Site {
 public:
  // Like `admit`, this raises an error if the array's framework is tracing.
  explicit Site(const Array& first);

  // Raises an error unless the array is on the same device and stream.
  void admit(const Array& array) const;

  // Whether a call returns before its work is done.
  bool is_asynchronous() const { return backend_ != SHEAF_CPU && !must_wait_; }

  // Calls `post(executor)` without the GIL, and raises its failure.
  template <class Post>
  void run(const Post& post) const {
    const Executor executor = open();
    sheaf_status_t status = SHEAF_OK;
    {
      const GilRelease unlocked;
      status = post(executor.get());
      if (status == SHEAF_OK && must_wait_) status = sheaf_sync(executor.get());
    }
    must(status);
  }

 private:
  using Executor = std::unique_ptr<sheaf_executor_t, decltype(&sheaf_executor_destroy)>;

  // A direct executor, which costs a GPU nothing to make. On the CPU there is none.
  Executor open() const;

  Label label_;
  const Framework* framework_;
  sheaf_backend_t backend_;
  int device_;
  uintptr_t stream_ = 0;
  bool must_wait_ = false;  // for a framework that has no stream to order its later work
};

// Calls `post(memory)` with that many bytes on the executor's device, and waits for its work.
template <class Post>
sheaf_status_t with_scratch(sheaf_executor_t* ex, size_t bytes, const Post& post) {
  void* memory = nullptr;
  sheaf_status_t status = sheaf_mem_alloc(ex, bytes, &memory);
  if (status != SHEAF_OK) return status;
  status = post(memory);
  const sheaf_status_t freed = sheaf_mem_free(ex, memory);
  return status != SHEAF_OK ? status : freed;
}

}  // namespace sheaf::python
