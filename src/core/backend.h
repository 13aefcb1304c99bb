// What a back end provides. The CPU's is built in, and each GPU vendor's is a loadable module.
#pragma once

#include "core/counters.h"
#include "core/custom.h"
#include "core/engine.h"
#include "core/stream.h"

namespace sheaf {

// Lives as long as the process. A `device` is an ordinal below the count, and the counters outlive
// what is opened with them.
class Backend {
 public:
  // No device is SHEAF_ERR_NO_DEVICE, with the reason.
  virtual Status device_count(int* count) const = 0;
  virtual Status current_device(int* device) const = 0;
  virtual Status device_name(int device, char* name, size_t size) const = 0;

  virtual Status open_stream(int device, void* native_stream, Counters& counters,
                             std::unique_ptr<Stream>* stream) const = 0;
  virtual Status open_engine(const EngineOptions& options, Counters& counters,
                             std::unique_ptr<Engine>* engine) const = 0;
  virtual Status create_event(int device, std::unique_ptr<Event>* event) const = 0;
  virtual Status create_gate(int device, void* native_stream,
                             std::unique_ptr<Gate>* gate) const = 0;
  // Before an operator's first task on that device.
  virtual Status prepare(int device, const custom::Operator& op) const = 0;

 protected:
  ~Backend() = default;
};

// What the library lends a module, which has no state of the core's own.
struct HostServices {
  unsigned version;  // SHEAF_VERSION. It stays first: the rest may change between releases.
  char* (*message_buffer)();
  const custom::Operator& (*custom_operator)(uint32_t reduction);
#ifndef SHEAF_NO_TRACING
  const trace::Label& (*current_label)();
  void (*record_resident)(const trace::Label&, Duration took);
#endif
};

// A module's one export. It returns nullptr to a library of another version.
using ModuleEntry = const Backend* (*)(const HostServices*);
constexpr const char* kModuleEntryName = "sheaf_module_backend";

}  // namespace sheaf
