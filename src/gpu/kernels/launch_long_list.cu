// A list that does not fit in a kernel's parameters goes to device memory first.
#include <algorithm>

#include "gpu/kernels/reduce.h"

namespace sheaf::gpu {
namespace {

// The list travels in the parameters of small kernels. Unlike a copy from the host, that never
// waits for the stream, and needs no pinned buffer that outlives the call.
struct ListPiece {
  static constexpr size_t kCapacity = kMaxParameterBytes / sizeof(void*) - 2;
  const void** list;
  size_t count;
  const void* pointers[kCapacity];
};
static_assert(sizeof(ListPiece) <= kMaxParameterBytes);

SHEAF_KERNEL(kBlockThreads)
void write_list_kernel(const ListPiece piece) {
  for (size_t i = vendor::thread_index(); i < piece.count; i += vendor::thread_count()) {
    piece.list[i] = piece.pointers[i];
  }
}

Status write_list(const LaunchSite& site, const Fold& fold, const Listed& sources,
                  const void** list) {
  ListPiece piece{};
  for (size_t done = 0; done < fold.n_sources; done += piece.count) {
    piece.list = list + done;
    piece.count = std::min(fold.n_sources - done, ListPiece::kCapacity);
    std::copy_n(sources.pointers + done, piece.count, piece.pointers);
    SHEAF_TRY(site.launch(write_list_kernel, 1, kBlockThreads, piece));
  }
  return SHEAF_OK;
}

}  // namespace

// Shifted serves any alignment, and long lists are too rare to earn kernels for both.
Status launch_long_list(const LaunchSite& site, const Fold& fold, const Listed& sources) {
  return with_list_on_device(site, fold, sources, [&](const Listed& list) {
    return launch_as<kernel::Shifted>(site, fold, list);
  });
}

Status with_list_on_device(const LaunchSite& site, const Fold& fold, const Listed& sources,
                           const std::function<Status(const Listed&)>& launch) {
  const RelaxedCapture relaxed;
  void* list = nullptr;
  SHEAF_TRY(SHEAF_RUNTIME(MallocAsync, &list, fold.n_sources * sizeof(void*), site.stream));
  auto** pointers = static_cast<const void**>(list);
  Status launched = write_list(site, fold, sources, pointers);
  if (launched == SHEAF_OK) launched = launch(Listed{pointers});
  const Error freed = SHEAF_GPU(FreeAsync)(list, site.stream);
  SHEAF_TRY(launched);
  // The task is posted, so it cannot be refused any more.
  return check(freed, "FreeAsync") == SHEAF_OK ? SHEAF_OK : SHEAF_ERR_DEVICE;
}

Status preload_long_list() {
  SHEAF_TRY(preload(write_list_kernel));
  return preload_as<Listed, kernel::Shifted>();
}

}  // namespace sheaf::gpu
