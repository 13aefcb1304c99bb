// The reduction kernel, and the choice among its instantiations. Each layout instantiates these in
// a file of its own, so that they build in parallel.
#pragma once

#include <sheaf/kernel/loop.h>

#include <algorithm>

#include "gpu/launch.h"

namespace sheaf::gpu {

// Enough that the hardware evens out the load, and few enough for the grid of any runtime. Beyond
// this, each thread takes several items.
constexpr size_t kBlocksPerMultiprocessor = 256;

template <class Sources>
struct Parameters {
  Fold fold;
  kernel::Split split;
  Sources sources;
};

template <class R, class Alignment, class Sources>
SHEAF_KERNEL(kBlockThreads)
void reduce_kernel(const Parameters<Sources> task) {
  kernel::fold_share<R, Alignment>(task.fold, task.sources, task.split, vendor::thread_index(),
                                   vendor::thread_count());
}

template <class Sources>
struct KernelEntry {
  void (*kernel)(Parameters<Sources>);
  kernel::Split (*split)(const Fold&, size_t margin);
};

template <class Alignment, class Sources, class... Rs>
const KernelEntry<Sources>& find_kernel(uint32_t reduction, kernel::List<Rs...>) {
  static const KernelEntry<Sources> kEntries[] = {
      {&reduce_kernel<Rs, Alignment, Sources>, &kernel::split_task<Rs, Alignment>}...};
  return kEntries[reduction];
}

template <class Alignment, class Sources>
Status launch_as(const LaunchSite& site, const Fold& fold, const Sources& sources) {
  static_assert(sizeof(Parameters<Sources>) <= kMaxParameterBytes,
                "--with-sources-by-value is too large for a kernel's 4 KB of parameters");
  const auto& entry = find_kernel<Alignment, Sources>(fold.reduction, kernel::Reductions{});
  const Parameters<Sources> task{fold, entry.split(fold, Alignment::kMargin), sources};
  const auto blocks =
      static_cast<unsigned>(std::min<size_t>((task.split.items + kBlockThreads - 1) / kBlockThreads,
                                             site.multiprocessors * kBlocksPerMultiprocessor));
  return site.launch(entry.kernel, blocks, kBlockThreads, task);
}

// Tests alignment once, and turns it into a tag.
template <class Sources>
Status launch_by_alignment(const LaunchSite& site, const Fold& fold, const Sources& sources) {
  return is_aligned_alike(fold, sources) ? launch_as<kernel::Aligned>(site, fold, sources)
                                         : launch_as<kernel::Shifted>(site, fold, sources);
}

template <class Sources, class... Alignments>
Status preload_as() {
  for (uint32_t reduction = 0; reduction < kernel::Reductions::kSize; ++reduction) {
    for (const auto* entry :
         {&find_kernel<Alignments, Sources>(reduction, kernel::Reductions{})...}) {
      SHEAF_TRY(preload(entry->kernel));
    }
  }
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
