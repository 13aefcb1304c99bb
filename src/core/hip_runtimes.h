// The copies of the HIP runtime in this process. A framework may bring its own, as PyTorch's wheels
// do.
#pragma once

#include "core/error.h"

namespace sheaf {

// Gives SHEAF_ERR_NO_DEVICE if there are two.
Status check_hip_runtimes();

// The same if loading the runtime of that soname would make two, which can itself end the process.
Status check_hip_runtime_to_load(const char* soname);

}  // namespace sheaf
