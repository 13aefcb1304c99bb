#include "core/hip_runtimes.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>
#include <string_view>
#include <utility>

namespace sheaf {
namespace {

struct Runtimes {
  const char* first = nullptr;
  const char* second = nullptr;
  unsigned long long loads = 0;  // the loader's count of all libraries ever loaded
};

// Stops at once if nothing has been loaded since the count was `checked_loads`.
Runtimes find_runtimes(unsigned long long checked_loads) {
  Runtimes runtimes{nullptr, nullptr, checked_loads};
  const auto visit = [](dl_phdr_info* library, size_t, void* argument) {
    auto& [found, checked] = *static_cast<std::pair<Runtimes&, unsigned long long>*>(argument);
    if (library->dlpi_adds == checked) return 1;
    found.loads = library->dlpi_adds;
    // By prefix, since a wheel's copy may have a hash in its name.
    if (std::string_view(basename(library->dlpi_name)).rfind("libamdhip64", 0) == 0)
      (found.first == nullptr ? found.first : found.second) = library->dlpi_name;
    return 0;
  };
  std::pair<Runtimes&, unsigned long long> argument{runtimes, checked_loads};
  dl_iterate_phdr(visit, &argument);
  return runtimes;
}

constexpr const char* kRemedy =
    "two HIP runtimes do not order their work with each other; build Sheaf with the application's "
    "release of ROCm, and load the application's runtime before Sheaf first uses a GPU";

}  // namespace

Status check_hip_runtimes() {
  static std::atomic<unsigned long long> checked_loads{0};  // it orders nothing
  const Runtimes found = find_runtimes(checked_loads.load(std::memory_order_relaxed));
  if (found.second != nullptr) {
    return fail(SHEAF_ERR_NO_DEVICE, "the process has loaded both %s and %s, and %s", found.first,
                found.second, kRemedy);
  }
  checked_loads.store(found.loads, std::memory_order_relaxed);
  return SHEAF_OK;
}

Status check_hip_runtime_to_load(const char* soname) {
  const char* loaded = find_runtimes(0).first;
  // A match stays open, as the module that needs it will.
  if (loaded == nullptr || dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return SHEAF_OK;
  return fail(SHEAF_ERR_NO_DEVICE, "the process has loaded %s, the hip back end needs %s, and %s",
              loaded, soname, kRemedy);
}

}  // namespace sheaf
