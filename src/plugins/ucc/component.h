// What every component shares: whether it takes over, what it tells the user, and its failures.
#pragma once

#include <sheaf/sheaf.h>

#include <atomic>

#include "layout.h"
#include "plugins/report.h"

namespace sheaf::ucc {

struct Identity {
  const char* name;        // as UCC knows this component
  const char* stock_name;  // the one that it shadows
  const char* route;       // as messages name it
  const char* setting;     // the variable that asks for it, or turns it off
  EngineType type;
  sheaf_backend_t backend;
  bool passed_on_hardware;  // otherwise it is used only on request
};

// Each component is a library of its own, which defines these.
extern const Identity kIdentity;
void close_resources();

// Fills in the exported object. Call it when the library is loaded, since UCC reads `init` from it.
void publish(const EventCalls& event, const ExecutorCalls& executor, Component* component);

// The component that ours shadows, or nullptr.
const ExecutorCalls* stock_calls();

extern plugins::Tally tally;

// UCC shows only a status, so the cause of a process's first failure is printed.
[[gnu::cold]] Status explain(Status status, const char* what, const char* cause);
// Says, once in a process, why triggered collectives go to UCC's own component.
[[gnu::cold]] void explain_passing_on(const char* cause);
// For a call to Sheaf.
Status checked(sheaf_status_t status, const char* what);

// UCC replaces a collective's status with what `stop` returns, so that must repeat any failure.
class FirstFailure {
 public:
  Status note(Status status) {
    Status none = kOk;
    if (status < 0) status_.compare_exchange_strong(none, status, std::memory_order_relaxed);
    return status;
  }
  Status get() const { return status_.load(std::memory_order_relaxed); }
  void clear() { status_.store(kOk, std::memory_order_relaxed); }

 private:
  std::atomic<Status> status_{kOk};
};

}  // namespace sheaf::ucc
