#include "component.h"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "host.h"
#include "tasks.h"

namespace sheaf::ucc {
namespace {

const char* unknown_layout = nullptr;
const ExecutorCalls* stock = nullptr;

// In one write, so that the lines of many ranks do not mix.
void say(const char* text) {
  char who[32];
  std::snprintf(who, sizeof who, "process %d", getpid());
  for (const char* variable : {"SLURM_PROCID", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"}) {
    if (const char* rank = secure_getenv(variable)) std::snprintf(who, sizeof who, "rank %s", rank);
  }
  std::fprintf(stderr, "sheaf: %s: %s: %s\n", who, kIdentity.stock_name, text);
}

enum class Wish { kAuto, kYes, kNo };

Wish read_wish(const char* variable) {
  const char* given = secure_getenv(variable);
  std::string value = given != nullptr ? given : "";
  for (char& letter : value) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  if (value.empty() || value == "auto") return Wish::kAuto;
  if (value == "yes") return Wish::kYes;
  if (value == "no") return Wish::kNo;
  throw std::runtime_error(std::string(variable) + " is \"" + given +
                           "\"; the choices are auto, yes, no");
}

struct Objection {
  std::string reason;    // empty if there is none
  bool is_news = false;  // worth telling a user who did not ask
};

Objection find_objection() {
  tally.is_kept = read_wish("SHEAF_UCC_REPORT") == Wish::kYes;
  const Wish wish = read_wish(kIdentity.setting);
  const std::string setting = kIdentity.setting;
  if (wish == Wish::kNo) return {setting + " is no"};
  if (wish == Wish::kAuto && !kIdentity.passed_on_hardware) {
    return {"Sheaf's has not run on hardware, so it needs " + setting + "=yes"};
  }
  if (std::string why = why_release_is_unknown(); !why.empty()) return {why, true};
  if (unknown_layout != nullptr) return {unknown_layout, true};
  const char* isa = nullptr;
  if (sheaf_cpu_isa(&isa) != SHEAF_OK) return {sheaf_last_error(), true};
  int devices = 0;
  if (sheaf_device_count(kIdentity.backend, &devices) != SHEAF_OK) {
    return {sheaf_last_error(), wish == Wish::kYes};
  }
  stock = find_stock(kIdentity.stock_name);
  return {};
}

// The process whose tasks are being counted. A child of fork has nothing to report.
pid_t counting_process = 0;

bool takes_over() {
  char text[1024];
  try {
    const Objection objection = find_objection();
    if (objection.reason.empty()) {
      if (tally.is_kept) counting_process = getpid();
      return true;
    }
    if (!objection.is_news && !tally.is_kept) return false;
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
  if ((attributes->mask & Attributes::kWantsMostBuffers) != 0) {
    attributes->most_buffers = kMostInlineSources;
  }
  return kOk;
}

// At exit, since some releases of Open MPI never finalise UCC, and others do it more than once.
[[gnu::destructor]] void report() {
  if (counting_process != getpid()) return;
  char text[128];
  std::snprintf(text, sizeof text, "Sheaf ran %" PRIu64 " tasks, and passed %" PRIu64 " to UCC",
                tally.by_sheaf.load(), tally.by_stock.load());
  say(text);
}

Status finalize() {
  close_resources();
  return kOk;
}

}  // namespace

Tally tally;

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
