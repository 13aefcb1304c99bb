#include "executor/backends.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "config.h"
#include "core/cancellation.h"
#include "core/hip_runtimes.h"
#include "core/settings.h"
#include "cpu/runtime/backend.h"
#include "executor/process.h"
#include "gpu/runtime/module.h"

namespace sheaf {
namespace {

constexpr const char* kNames[] = {"cpu", "cuda", "hip"};

// Modules are found relative to the shared library, so that an install can be moved. Where
// libsheaf.a has become part of another file, they are in the directory that was configured.
struct LibraryDirectory {
  LibraryDirectory() noexcept {
    Dl_info info{};
    has_loader = dladdr(&kNames, &info) != 0;
    if (has_loader && std::strstr(basename(info.dli_fname), "libsheaf.so") != nullptr &&
        realpath(info.dli_fname, path) != nullptr) {
      *std::strrchr(path, '/') = '\0';
    } else {
      std::snprintf(path, sizeof path, "%s", SHEAF_LIBDIR);
    }
  }
  char path[PATH_MAX] = "";
  bool has_loader = false;  // a fully static program has none
};

const LibraryDirectory& library_directory() {
  static const LibraryDirectory directory;
  return directory;
}

// The loader may know the library by a relative path, which a later chdir would spoil.
[[gnu::constructor]] void remember_library_directory() { library_directory(); }

// A module is never unloaded: its runtime may have threads and exit handlers.
class Module {
 public:
  Module(sheaf_backend_t id, const char* variable) {
    const NoCancellation no_cancellation;
    failure_.keep(load(id, variable));
  }

  Status get(const Backend** backend) const {
    SHEAF_TRY(failure_.report());
    *backend = backend_;
    return SHEAF_OK;
  }

 private:
  Status load(sheaf_backend_t id, const char* variable) {
    const char* name = kNames[id];
    if (!library_directory().has_loader) {
      return fail(SHEAF_ERR_NO_DEVICE,
                  "the %s back end is a module, which a fully static program cannot load", name);
    }
    if (const char* path = read_setting(variable)) {
      const Status status = open(name, path);
      if (status == SHEAF_OK) return SHEAF_OK;
      return fail(status, "%s; %s must be the path of a module, or unset", message_buffer(),
                  variable);
    }
    const std::string path =
        library_directory().path + std::string("/sheaf/libsheaf_") + name + ".so";
    if (access(path.c_str(), F_OK) != 0) {
      return fail(SHEAF_ERR_NO_DEVICE,
                  "the %s back end is not built: there is no %s, and %s is not set", name,
                  path.c_str(), variable);
    }
    if (id == SHEAF_HIP) SHEAF_TRY(check_hip_runtime_to_load(SHEAF_HIP_SONAME));
    return open(name, path.c_str());
  }

  Status open(const char* name, const char* path) {
    void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* entry = handle != nullptr ? dlsym(handle, kModuleEntryName) : nullptr;
    if (entry == nullptr) {
      // glibc keeps this message per thread. NOLINTNEXTLINE(concurrency-mt-unsafe)
      return fail(SHEAF_ERR_NO_DEVICE, "the %s back end does not load: %s", name, dlerror());
    }
    static constexpr HostServices kServices{
        SHEAF_VERSION, &message_buffer, &custom::of,
        SHEAF_TRACED(&trace::start, &trace::current, &trace::record_persistent)};
    backend_ = reinterpret_cast<ModuleEntry>(entry)(&kServices);
    if (backend_ != nullptr) return SHEAF_OK;
    return fail(SHEAF_ERR_NO_DEVICE, "the %s back end, %s, is from another version of Sheaf", name,
                path);
  }

  const Backend* backend_ = nullptr;
  KeptFailure failure_;
};

// The user is noted first, since a fork in the middle of a load leaves that load unfinished for
// ever.
template <sheaf_backend_t kId>
Status find_module(const char* variable, const Backend** backend) {
  static std::atomic<unsigned> first_user{0};
  unsigned user = 0;
  if (!first_user.compare_exchange_strong(user, process_generation) && user != process_generation) {
    return fail(SHEAF_ERR_NO_DEVICE,
                "the parent process used this back end, and a GPU runtime does not survive fork");
  }
  static const Module module(kId, variable);
  return module.get(backend);
}

}  // namespace

const char* backend_name(unsigned id) { return id < std::size(kNames) ? kNames[id] : nullptr; }

Status check_backend(unsigned id) {
  if (backend_name(id) != nullptr) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "backend is %d; it must be SHEAF_CPU, SHEAF_CUDA or SHEAF_HIP",
              static_cast<int>(id));
}

Status find_backend(unsigned id, const Backend** backend) {
  if (id == SHEAF_CUDA) return find_module<SHEAF_CUDA>("SHEAF_CUDA_MODULE", backend);
  if (id == SHEAF_HIP) return find_module<SHEAF_HIP>("SHEAF_HIP_MODULE", backend);
  *backend = &cpu::backend();
  return SHEAF_OK;
}

Status find_device(unsigned id, int* device, const Backend** backend) {
  if (*device < SHEAF_CURRENT_DEVICE) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "device is %d; it must be an ordinal or SHEAF_CURRENT_DEVICE", *device);
  }
  SHEAF_TRY(find_backend(id, backend));
  int count = 0;
  SHEAF_TRY((*backend)->device_count(&count));
  if (*device == SHEAF_CURRENT_DEVICE) return (*backend)->current_device(device);
  if (*device < count) return SHEAF_OK;
  return fail(SHEAF_ERR_NO_DEVICE, "device is %d, and the %s devices are 0 to %d", *device,
              kNames[id], count - 1);
}

}  // namespace sheaf
