#include "gpu.h"

extern "C" {
SHEAF_API sheaf::ucc::Component ucc_ec_sheaf_rocm;
}

namespace sheaf::ucc {

const Identity kIdentity = {"sheaf rocm ec", "rocm",    "UCC rocm", "SHEAF_UCC_ROCM",
                            kRocmStream,     SHEAF_HIP, false};

[[gnu::constructor]] static void on_load() { publish_gpu(&ucc_ec_sheaf_rocm); }

}  // namespace sheaf::ucc
