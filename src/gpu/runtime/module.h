// How the library loads a GPU module. This needs no vendor's headers.
#pragma once

#include "core/backend.h"
#include "trace/trace.h"

namespace sheaf {

// What the library lends a module, which has no state of the core's own.
struct HostServices {
  unsigned version;  // SHEAF_VERSION. It stays first: the rest may change between releases.
  char* (*message_buffer)();
  const custom::Operator& (*custom_operator)(uint32_t reduction);
#ifndef SHEAF_NO_TRACING
  Status (*start_tracing)(bool* is_on);
  const trace::Label& (*current_label)();
  void (*record_persistent)(const trace::Label&, Duration took);
#endif
};

// A module's one export. It returns nullptr to a library of another version.
using ModuleEntry = const Backend* (*)(const HostServices*);
constexpr const char* kModuleEntryName = "sheaf_module_backend";

namespace gpu {
// In a module: what the library lent it.
const HostServices& host_services();
}  // namespace gpu

}  // namespace sheaf
