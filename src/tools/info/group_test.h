#pragma once

#include <cstddef>

namespace sheaf::tools {

// Runs collectives on a group of forked processes, and holds them against sheaf_reduce. Returns
// how many calls each rank checked, or throws why one failed.
size_t test_group();

}  // namespace sheaf::tools
