// The protocol by which ranks hand each other memory.
//
// Every call is a series of steps, which all ranks count alike. In each step a rank fills the next
// slot of its own ring and posts the step's number in that slot's flag. It may then read its peers'
// slots of the same step. Only a slot's owner ever writes to it.
//
// A flag also acknowledges: by posting a step, a rank says that it has finished with all earlier
// ones. So a rank that needs no data, such as the root of a broadcast, can run ahead.
#pragma once

#include <atomic>
#include <cstdint>

namespace sheaf::group {

// Steps wrap at 32 bits, and ranks are never more than a ring apart.
using Step = uint32_t;

constexpr bool is_at_least(Step step, Step other) {
  return static_cast<int32_t>(step - other) >= 0;
}

// The two functions take any atomic type, so that a test can explore weak orderings.

// Releases the slot's contents, and this rank's reads of earlier steps, to `has_posted`.
template <class Flag>
void post(Flag& flag, Step step) {
  flag.store(step, std::memory_order_release);
}

// `flag` is that of the step's slot.
template <class Flag>
bool has_posted(const Flag& flag, Step step) {
  return is_at_least(flag.load(std::memory_order_acquire), step);
}

// What every peer must have posted before a rank fills the slot of `step`. That slot last held the
// step a whole ring before.
constexpr Step step_that_frees(Step step, Step slots) { return step - slots + 1; }

}  // namespace sheaf::group
