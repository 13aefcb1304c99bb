// The reduction kernel, and the choice among its instantiations. Each layout instantiates these in
// a file of its own, so that they build in parallel.
#pragma once

#include <sheaf/kernel/loop.h>

#include "gpu/kernels/launch.h"

namespace sheaf::gpu {

using kernel::Parameters;

template <class Sources>
struct KernelEntry {
  void (*kernel)(Parameters<Sources>);
  kernel::Split (*split)(const Fold&, size_t margin);
};

template <class Alignment, class Sources, class... Rs>
const KernelEntry<Sources>& find_kernel(uint32_t reduction, kernel::List<Rs...>) {
  static const KernelEntry<Sources> kEntries[] = {
      {&kernel::reduce_kernel<Rs, Alignment, Sources>, &kernel::split_task<Rs>}...};
  return kEntries[reduction];
}

template <class Alignment, class Sources>
Status launch_as(const LaunchSite& site, const Fold& fold, const Sources& sources) {
  static_assert(sizeof(Parameters<Sources>) <= kMaxParameterBytes,
                "--with-sources-by-value is too large for a kernel's 4 KB of parameters");
  const auto& entry = find_kernel<Alignment, Sources>(fold.reduction, kernel::Reductions{});
  const Parameters<Sources> task{fold, entry.split(fold, Alignment::kMargin), sources};
  return site.launch(entry.kernel, kernel::blocks_for(task.split, site.max_blocks()), kBlockThreads,
                     task);
}

// Tests alignment once, and turns it into a tag.
template <class Sources>
Status launch_by_alignment(const LaunchSite& site, const ReduceTask& task, const Sources& sources) {
  return is_aligned_alike(task) ? launch_as<kernel::Aligned>(site, task.fold, sources)
                                : launch_as<kernel::Shifted>(site, task.fold, sources);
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
