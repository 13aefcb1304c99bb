#include "gpu.h"

extern "C" {
SHEAF_API sheaf::ucc::Component ucc_ec_sheaf_cuda;
}

namespace sheaf::ucc {

const Identity kIdentity = {"sheaf cuda ec", "cuda",     "UCC cuda", "SHEAF_UCC_CUDA",
                            kCudaStream,     SHEAF_CUDA, false};

[[gnu::constructor]] static void on_load() { publish_gpu(&ucc_ec_sheaf_cuda); }

}  // namespace sheaf::ucc
