// Watches the whole process's use of the heap. Not in a sanitised build, which has its own
// allocator.
#pragma once

namespace sheaf::test::heap {

long allocations();
long live_blocks();

// Makes the allocation after `count` more fail.
void fail_after(long count);
// Gives whether one did.
bool stop_failing();

}  // namespace sheaf::test::heap
