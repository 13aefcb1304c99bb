// Annotations for tracing. A build with SHEAF_NO_TRACING has no trace of them.
#pragma once

#include <sheaf/kernel/vendor.h>

// Code that exists only for tracing.
#ifdef SHEAF_NO_TRACING
#define SHEAF_TRACED(...)
#else
#define SHEAF_TRACED(...) __VA_ARGS__
#endif

#if !defined(SHEAF_NO_TRACING) && defined(SHEAF_GPU)
namespace sheaf::kernel {

// Times one thread of a kernel, in ticks of its multiprocessor. It needs no constructor, so it can
// lie in shared memory. Always inlined, so that a debugger never steps into it.
struct DeviceTimer {
  SHEAF_DEVICE void start(bool is_on) {
    if (is_on) started = vendor::clock_ticks();
  }
  SHEAF_DEVICE void stop(bool is_on, uint64_t* ticks) const {
    if (is_on) *ticks = vendor::clock_ticks() - started;
  }

  uint64_t started;
};

}  // namespace sheaf::kernel
#endif
