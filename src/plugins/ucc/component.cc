#include "component.h"

#include <cstdio>
#include <stdexcept>

#include "host.h"
#include "tasks.h"

namespace sheaf::ucc {
namespace {

const char* unknown_layout = nullptr;
const ExecutorCalls* stock = nullptr;

using plugins::Choice;
using plugins::read_choice;

bool wants_report = false;

void say(const char* text) { plugins::say(kIdentity.route, text); }

struct Objection {
  std::string reason;    // empty if there is none
  bool is_news = false;  // worth telling the user
};

Objection find_objection() {
  wants_report = read_choice("SHEAF_REPORT") == Choice::kYes ||
                 read_choice("SHEAF_UCC_REPORT") == Choice::kYes;
  const Choice choice = read_choice(kIdentity.setting);
  const std::string setting = kIdentity.setting;
  if (choice == Choice::kNo) return {setting + " is no", wants_report};
  // A component that has not run on hardware waits to be asked, in silence.
  if (choice == Choice::kAuto && !kIdentity.passed_on_hardware) return {"nobody asked for it"};
  if (std::string why = why_release_is_unknown(); !why.empty()) return {why, true};
  if (unknown_layout != nullptr) return {unknown_layout, true};
  const char* isa = nullptr;
  if (sheaf_cpu_isa(&isa) != SHEAF_OK) return {sheaf_last_error(), true};
  int devices = 0;
  if (sheaf_device_count(kIdentity.backend, &devices) != SHEAF_OK) {
    return {sheaf_last_error(), choice == Choice::kYes};
  }
  stock = find_stock(kIdentity.stock_name);
  return {};
}

bool takes_over() {
  char text[1024];
  try {
    const Objection objection = find_objection();
    if (objection.reason.empty()) {
      if (wants_report) tally.start();
      return true;
    }
    if (!objection.is_news) return false;
    std::snprintf(text, sizeof text, "left to UCC's own component: %s", objection.reason.c_str());
  } catch (const std::exception& error) {
    std::snprintf(text, sizeof text, "left to UCC's own component: %s", error.what());
  }
  say(text);
  return false;
}

// One answer serves the whole process, or stock's live executors would be routed to our calls.
Status init(const void*) {
  static const bool answer = takes_over();
  return answer ? kOk : kNotSupported;
}

Status describe(Attributes* attributes) {
  if ((attributes->mask & Attributes::kWantsThreadMode) != 0) {
    attributes->thread_mode = Attributes::kManyThreads;
  }
  if ((attributes->mask & Attributes::kWantsMaxBuffers) != 0) {
    attributes->max_buffers = kMaxInlineSources;
  }
  return kOk;
}

// At exit, since some releases of Open MPI never finalise UCC, and others do it more than once.
[[gnu::destructor]] void report() { tally.report(); }

Status finalize() {
  close_resources();
  return kOk;
}

}  // namespace

plugins::Tally tally{kIdentity.route, "UCC"};

void publish(const EventCalls& event, const ExecutorCalls& executor, Component* component) {
  // One empty field ends the table of UCC's settings, whatever size UCX gives a field.
  static const uint64_t kNoFields[32] = {};
  component->name = component->config_name = kIdentity.name;
  component->type = kIdentity.type;
  component->config_prefix = "EC_SHEAF_";
  component->config_fields = kNoFields;
  component->config_bytes = sizeof kNoFields;
  unknown_layout = lay_out({init, describe, finalize, event, executor}, component);
}

const ExecutorCalls* stock_calls() { return stock; }

Status explain(Status status, const char* what, const char* cause) {
  static std::atomic<bool> explained{false};
  if (explained.exchange(true)) return status;
  char text[1024];
  std::snprintf(text, sizeof text, "%s failed: %s", what, cause);
  say(text);
  return status;
}

void explain_passing_on(const char* cause) {
  static std::atomic<bool> explained{false};
  if (explained.exchange(true)) return;
  char text[1024];
  std::snprintf(text, sizeof text, "a triggered collective is left to UCC's own component: %s",
                cause);
  say(text);
}

Status checked(sheaf_status_t status, const char* what) {
  return status >= 0 ? to_ucc(status) : explain(to_ucc(status), what, sheaf_last_error());
}

}  // namespace sheaf::ucc
