#include "gpu/engine/preload.h"

#include <mutex>
#include <set>

#include "gpu/kernels/coding.h"
#include "gpu/kernels/dispatch_kernels.h"
#include "gpu/kernels/gate_kernel.h"
#include "gpu/kernels/sum.h"
#include "gpu/kernels/total.h"
#include "gpu/runtime/stream_pool.h"

namespace sheaf::gpu {

Status preload_device(int device) {
  static std::mutex mutex;
  static auto* const loaded = new std::set<int>;  // never destroyed: exit handlers may come here
  std::unique_lock<std::mutex> lock(mutex);
  if (loaded->count(device) != 0) return SHEAF_OK;
  lock.unlock();  // this may wait for the device, and to do it twice does no harm
  for (const auto load : {preload_strided, preload_listed, preload_long_list, preload_dispatch,
                          preload_sum, preload_total, preload_coding, preload_gate}) {
    SHEAF_TRY(load());
  }
  SHEAF_TRY(reserve_streams(device));
  lock.lock();
  loaded->insert(device);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
