// The simulated hardware: what a kernel sees, and the controls that tests have over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sim/runtime.h"

#pragma GCC visibility push(default)
namespace sim {

// ---- For kernels ----

// Both give up the core, since only a loop that polls calls them. A tick is a nanosecond.
uint64_t clock_ticks();
void doze();

// If the access is misaligned or crosses the fence, faults the device and gives false.
bool may_access(const void* address, size_t bytes);

// ---- For the runtime ----

// Faults the device, and gives false.
bool trap(simError_t error);
// A fault stays until `reset`, and every runtime call reports it, as on hardware.
simError_t fault();

// Counts a runtime call, and gives the error that a test has planned for it, if any.
simError_t next_call();

bool is_coherent(const void* buffer, size_t bytes);
bool has_watchdog();

// ---- For tests. Call these while the device is idle. ----

struct Range {
  const void* start;
  size_t bytes;
};
// Kernels may touch these bytes alone. An empty list lifts the fence.
void fence(const std::vector<Range>& allowed);

// Makes a range what AMD calls coarse-grained, which a running kernel may read stale.
void make_coarse(Range range);
void make_fine(const void* start);
void add_watchdog();

// Makes the runtime call after `calls` more fail.
void fail_after(long calls, simError_t error);
bool failure_is_pending();

// Clears the fault, and undoes the calls above.
void reset();

// Allocations and events that have not been released.
long live_resources();
// The library keeps these two for reuse.
long live_streams();
long mapped_allocations();
bool is_loading_a_kernel();

// Whether any call has needed a context on that device, since they were last forgotten.
bool has_context(int device);
void forget_contexts();
long rdma_flushes();

}  // namespace sim
#pragma GCC visibility pop
