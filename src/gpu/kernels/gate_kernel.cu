#include "gpu/kernels/gate_kernel.h"

namespace sheaf::gpu {
namespace {

// The host ends this spin: opening or destroying the gate does, and so does exit.
SHEAF_KERNEL(1)
void gate_kernel(const Turn turn) {
  while (vendor::load_relaxed(turn.latch) < turn.value) vendor::doze();
  vendor::acquire(turn.latch);  // of what the host did before it opened the gate
}

}  // namespace

Status launch_gate(NativeStream stream, const Turn& turn) {
  return check(vendor::launch(gate_kernel, 1, 1, stream, turn), "launch");
}

Status preload_gate() { return preload(gate_kernel); }

}  // namespace sheaf::gpu
