#include "gpu/engine/coherence.h"

#include <algorithm>

namespace sheaf::gpu {

Status Coherence::start(int device) {
  using vendor::RdmaOrdering;
  int count = 0;
  SHEAF_TRY(SHEAF_RUNTIME(GetDeviceCount, &count));
  for (int owner = 0; owner < count; ++owner) {
    const bool is_own = owner == device;
    const bool is_ordered =
        vendor::rdma_ordering(owner) >= (is_own ? RdmaOrdering::kOwner : RdmaOrdering::kAllDevices);
    // To flush another GPU's memory would take a context there.
    const Visibility unordered = is_own ? Visibility::kAfterFlush : Visibility::kNever;
    rdma_writes_.push_back(is_ordered ? Visibility::kAtOnce : unordered);
    sees_all_rdma_writes_ &= is_ordered;
  }
  return SHEAF_OK;
}

// Each buffer may be an allocation of its own.
bool Coherence::make_visible(const Task& task) const {
  Visibility worst = Visibility::kAtOnce;
  all_of_ranges(task, [&](const Range& range) {
    for (size_t j = 0; j < range.count && worst != Visibility::kNever; ++j)
      worst = std::max(worst, visibility_of(range.buffer(j)));
    return worst != Visibility::kNever;
  });
  return worst == Visibility::kAtOnce ||
         (worst == Visibility::kAfterFlush && vendor::flush_rdma_writes() == SHEAF_GPU(Success));
}

Coherence::Visibility Coherence::visibility_of(const Range& buffer) const {
  const auto* start = reinterpret_cast<const void*>(buffer.start);
  if (!vendor::is_coherent(start, buffer.bytes)) return Visibility::kNever;
  if (sees_all_rdma_writes_) return Visibility::kAtOnce;
  int owner = -1;
  if (vendor::find_owner(start, &owner) != SHEAF_GPU(Success)) return Visibility::kNever;
  if (owner == -1) return Visibility::kAtOnce;
  // Mapped memory may belong to a GPU that is hidden from this process.
  return static_cast<size_t>(owner) < rdma_writes_.size() ? rdma_writes_[owner]
                                                          : Visibility::kNever;
}

}  // namespace sheaf::gpu
