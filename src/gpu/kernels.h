// The reduction kernel, and the choice among its instantiations. Each layout instantiates these in
// a file of its own, so that they build in parallel.
#pragma once

#include <sheaf/kernel/loop.h>

#include <algorithm>

#include "gpu/launch.h"

namespace sheaf::gpu {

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
  kernel::Split (*split)(const Fold&);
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
  const Parameters<Sources> task{fold, entry.split(fold), sources};
  const auto blocks = static_cast<unsigned>(
      std::min<size_t>((task.split.items + kBlockThreads - 1) / kBlockThreads, site.max_blocks));
  return check(vendor::launch(entry.kernel, blocks, kBlockThreads, site.stream, task), "launch");
}

// Tests alignment once, and turns it into a tag.
template <class Sources>
Status launch_by_alignment(const LaunchSite& site, const Fold& fold, const Sources& sources) {
  uintptr_t differences = 0;
  for (size_t j = 0; j < fold.n_sources; ++j) {
    differences |=
        reinterpret_cast<uintptr_t>(source(sources, j)) ^ reinterpret_cast<uintptr_t>(fold.dst);
  }
  return differences % kernel::kPackBytes == 0 ? launch_as<kernel::Aligned>(site, fold, sources)
                                               : launch_as<kernel::Shifted>(site, fold, sources);
}

}  // namespace sheaf::gpu
