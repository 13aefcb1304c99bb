// Tells a GPU's memory from the host's, with no call to any vendor's runtime.
#pragma once

namespace sheaf::collectives {

// An MPI that takes GPU buffers has loaded their driver by the time that it has started.
bool has_gpu_driver();

// It errs towards false.
bool is_host_memory(const void* buffer);

}  // namespace sheaf::collectives
