// Finds the components that a UCC in this process has loaded.
#pragma once

#include <dlfcn.h>

#include <string>

#include "plugins/ucc/layout.h"

namespace sheaf::bench {

// `name` is such as "cpu" or "sheaf_cpu". Gives nullptr unless UCC has initialised it.
inline ucc::Component* find_component(const std::string& name) {
  Dl_info info{};
  if (dladdr(dlsym(RTLD_DEFAULT, "ucc_init_version"), &info) == 0) return nullptr;
  std::string path = info.dli_fname;
  path.replace(path.rfind('/'), std::string::npos, "/ucc/libucc_ec_" + name + ".so");
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  auto* found = static_cast<ucc::Component*>(
      handle != nullptr ? dlsym(handle, ("ucc_ec_" + name).c_str()) : nullptr);
  return found != nullptr && found->users > 0 ? found : nullptr;
}

inline ucc::ExecutorCalls& calls_of(ucc::Component& component) {
  const bool has_flags = component.tail[0] <= UINT8_MAX;
  return reinterpret_cast<ucc::Calls*>(component.tail + (has_flags ? 1 : 0))->executor;
}

}  // namespace sheaf::bench
