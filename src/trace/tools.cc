#include "trace/tools.h"

#include <dlfcn.h>

#include <cstdio>
#include <initializer_list>

#ifdef SHEAF_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace sheaf::trace {
namespace {

template <class Function>
bool find(void* library, const char* name, Function** function) {
  *function = reinterpret_cast<Function*>(dlsym(library, name));
  return *function != nullptr;
}

}  // namespace

const Tool* find_nvtx() {
#ifdef SHEAF_HAVE_NVTX
  static constexpr Tool kNvtx{nvtxRangePushA, nvtxRangePop, nvtxRangeStartA, nvtxRangeEnd,
                              nvtxMarkA};
  return &kNvtx;
#else
  std::fputs("sheaf: SHEAF_TRACE asks for nvtx, and Sheaf was built without its headers\n", stderr);
  return nullptr;
#endif
}

const Tool* find_roctx() {
  static Tool roctx;
  // The first is for rocprofv3, and the others for the profilers before it.
  for (const char* name : {"librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so",
                           "libroctx64.so.4", "libroctx64.so"}) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr && find(library, "roctxRangePushA", &roctx.push) &&
        find(library, "roctxRangePop", &roctx.pop) &&
        find(library, "roctxRangeStartA", &roctx.start) &&
        find(library, "roctxRangeStop", &roctx.stop) && find(library, "roctxMarkA", &roctx.mark)) {
      return &roctx;
    }
  }
  std::fputs(
      "sheaf: SHEAF_TRACE asks for roctx, and neither librocprofiler-sdk-roctx nor libroctx64 "
      "loads\n",
      stderr);
  return nullptr;
}

}  // namespace sheaf::trace
