// What a back end provides. The CPU's is built in, and each GPU vendor's is a loadable module.
#pragma once

#include "core/counters.h"
#include "core/custom.h"
#include "core/engine.h"
#include "core/work_queue.h"

namespace sheaf {

// Lives as long as the process. A `device` is an ordinal below the count, and the counters outlive
// what is opened with them.
class Backend {
 public:
  // No device is SHEAF_ERR_NO_DEVICE, with the reason.
  virtual Status device_count(int* count) const = 0;
  virtual Status current_device(int* device) const = 0;
  virtual Status device_name(int device, char* name, size_t size) const = 0;

  virtual Status open_direct_queue(int device, void* native_stream, Counters& counters,
                                   std::unique_ptr<WorkQueue>* queue) const = 0;
  virtual Status open_engine(const EngineOptions& options, Counters& counters,
                             std::unique_ptr<Engine>* engine) const = 0;
  virtual Status create_event(int device, std::unique_ptr<Event>* event) const = 0;
  virtual Status create_gate(int device, void* native_stream,
                             std::unique_ptr<Gate>* gate) const = 0;
  // Before an operator's first task on that device.
  virtual Status load_operator(int device, const custom::Operator& op) const = 0;

 protected:
  ~Backend() = default;
};

}  // namespace sheaf
