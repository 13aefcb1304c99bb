// Times one thread of a kernel, for tracing.
#pragma once

#include "gpu/runtime/vendor/device.h"
#include "trace/annotate.h"

#ifndef SHEAF_NO_TRACING
namespace sheaf::kernel {

// It counts ticks of the device's clock. It needs no constructor, so it can lie in shared memory,
// and is always inlined, so that a debugger never steps into it.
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
