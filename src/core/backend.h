// What a back end provides. The CPU's is built in, and each GPU vendor's is a loadable module.
#pragma once

#include <sheaf/kernel/task.h>

#include <memory>

#include "core/error.h"

namespace sheaf {

using kernel::Fold;
using kernel::Listed;
using kernel::Strided;
using Ticket = sheaf_ticket_t;

// Work in order on one device, posted from any thread. Arguments are checked already, and no task
// is empty. SHEAF_ERR_DEVICE means that the stream is lost; any other error concerns one call.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual Status reduce(const Fold& fold, const Listed& sources) = 0;
  virtual Status reduce(const Fold& fold, const Strided& sources) = 0;

  virtual Status mark(Ticket* ticket) = 0;
  virtual Status test(Ticket ticket) = 0;
  virtual Status sync() = 0;

  virtual Status allocate(size_t bytes, void** memory) = 0;
  // Both follow the work posted so far, and are done on return.
  virtual Status release(void* memory) = 0;
  virtual Status copy(void* dst, const void* src, size_t bytes) = 0;
};

// Lives as long as the process. A `device` is an ordinal below the count.
class Backend {
 public:
  // No device is SHEAF_ERR_NO_DEVICE, with the reason.
  virtual Status device_count(int* count) const = 0;
  virtual Status current_device(int* device) const = 0;
  virtual Status device_name(int device, char* name, size_t size) const = 0;
  virtual Status open(int device, void* native_stream, std::unique_ptr<Stream>* stream) const = 0;

 protected:
  ~Backend() = default;
};

inline Status refuse_ticket(Ticket ticket) {
  return fail(SHEAF_ERR_INVALID_ARG, "ticket is %llu, which this executor never issued",
              static_cast<unsigned long long>(ticket));
}

// What the library lends a module, which has no state of the core's own.
struct HostServices {
  unsigned version;  // SHEAF_VERSION. It stays first: the rest may change between releases.
  char* (*message_buffer)();
};

// A module's one export. It returns nullptr to a library of another version.
using ModuleEntry = const Backend* (*)(const HostServices*);
constexpr const char* kModuleEntryName = "sheaf_module_backend";

}  // namespace sheaf
