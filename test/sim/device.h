// The simulated hardware: what a kernel sees, and the controls that tests have over it.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "sim/runtime.h"

#pragma GCC visibility push(default)
namespace sim {

// ---- For kernels ----

size_t thread_index();
size_t thread_count();

// If the access is misaligned or crosses the fence, faults the device and gives false.
bool may_access(const void* address, size_t bytes);

// ---- For the runtime ----

// Blocks run concurrently on several host threads. Within a block, threads run one after another.
void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads);

// A fault stays until `reset`, and every runtime call reports it, as on hardware.
simError_t fault();

// Counts a runtime call, and gives the error that a test has planned for it, if any.
simError_t next_call();

// ---- For tests. Call these while the device is idle. ----

struct Range {
  const void* start;
  size_t bytes;
};
// Kernels may touch these bytes alone. An empty list lifts the fence.
void fence(std::vector<Range> allowed);

// Makes the runtime call after `calls` more fail.
void fail_after(long calls, simError_t error);
bool failure_is_pending();

// Clears the fault, the fence and a planned failure.
void reset();

// Allocations and events that have not been released.
long live_resources();

}  // namespace sim
#pragma GCC visibility pop
