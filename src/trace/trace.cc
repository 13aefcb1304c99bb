#include "trace/trace.h"

#include <cstdio>
#include <cstring>
#include <string>

#include "core/once.h"
#include "core/settings.h"
#include "trace/file.h"
#include "trace/tools.h"

namespace sheaf::trace {
namespace {

constexpr const char* kVariable = "SHEAF_TRACE";

struct Sinks {
  Sinks() {
    bad_setting.keep(guarded([this] { return read(); }));
    is_on = file != nullptr || tools[0] != nullptr || tools[1] != nullptr;
    if (bad_setting.report() == SHEAF_OK) state = is_on ? State::kOn : State::kOff;
  }

  // A path may hold commas, so it takes the rest of the list.
  Status read() {
    const char* setting = read_setting(kVariable);
    if (setting == nullptr) return SHEAF_OK;
    const std::string list = setting;
    const char* path = nullptr;
    bool wants[2] = {};
    for (size_t start = 0, end = 0; start <= list.size() && path == nullptr; start = end + 1) {
      end = std::min(list.find_first_of(",:", start), list.size());
      const std::string word = list.substr(start, end - start);
      const bool has_path = list[end] == ':';
      const auto is = [&](const char* choice) { return matches(word.c_str(), choice); };
      if (is("chrome") && has_path && end + 1 < list.size()) {
        path = setting + end + 1;
      } else if (has_path || !(is("off") || is("nvtx") || is("roctx") || is("chrome"))) {
        return fail(SHEAF_ERR_INVALID_ARG,
                    "%s is \"%.100s\"; the choices are off, nvtx, roctx, chrome, chrome:FILE, or a "
                    "list of them",
                    kVariable, setting);
      }
      wants[0] |= is("nvtx");
      wants[1] |= is("roctx");
      if (is("chrome") && !has_path) default_path = "sheaf-trace-%p.json";
    }
    if (wants[0]) tools[0] = find_nvtx();
    if (wants[1]) tools[1] = find_roctx();
    if (path == nullptr) path = default_path;
    if (path != nullptr) file = TraceFile::create(path);
    return SHEAF_OK;
  }

  KeptFailure bad_setting;
  bool is_on = false;
  const char* default_path = nullptr;
  TraceFile* file = nullptr;  // never destroyed, since work may go on during exit
  const Tool* tools[2] = {};
};

const Sinks& sinks() { return made_once<Sinks>(); }

thread_local const Label* current_label = nullptr;

// Calls `action(index, tool, text)` for each tool.
template <class Action>
void tell_tools(Stage stage, const Label& label, Action action) {
  for (size_t i = 0; i < std::size(sinks().tools); ++i) {
    if (sinks().tools[i] == nullptr) continue;
    char text[256];
    std::snprintf(text, sizeof text, "sheaf %s: %s %s%s%s, tasks %zu, count %zu, bytes %zu",
                  name_of(stage), label.kind, label.type, label.op[0] != '\0' ? " " : "", label.op,
                  label.tasks, label.count, label.bytes);
    action(i, *sinks().tools[i], text);
  }
}

}  // namespace

Status start(bool* is_on) {
  *is_on = sinks().is_on;
  return sinks().bad_setting.report();
}

// These three run on the caller's thread. A sink may write, and so would be a cancellation point.
Clock::time_point open(Stage stage, const Label& label) {
  const NoCancellation no_cancellation;
  current_label = &label;
  tell_tools(stage, label, [](size_t, const Tool& tool, const char* text) { tool.push(text); });
  return Clock::now();
}

void close(Stage stage, const Label& label, Clock::time_point start) {
  const NoCancellation no_cancellation;
  if (sinks().file != nullptr) sinks().file->add(stage, label, start, Clock::now());
  for (const Tool* tool : sinks().tools) {
    if (tool != nullptr) tool->pop();
  }
}

void hand_over(Handover* handover) {
  const NoCancellation no_cancellation;
  handover->label = current();
  tell_tools(Stage::kQueued, handover->label, [&](size_t i, const Tool& tool, const char* text) {
    handover->tool_ranges[i] = tool.start(text);
  });
  handover->start = Clock::now();
}

const Label& current() { return *current_label; }

void resume(const Label& label) { current_label = &label; }

void adopt(const Handover& handover) {
  if (sinks().file != nullptr)
    sinks().file->add(Stage::kQueued, handover.label, handover.start, Clock::now());
  for (size_t i = 0; i < std::size(sinks().tools); ++i) {
    if (sinks().tools[i] != nullptr) sinks().tools[i]->stop(handover.tool_ranges[i]);
  }
}

// A tool takes no range that lies in the past, so it gets a mark.
void record_persistent(const Label& label, Duration took) {
  const Clock::time_point end = Clock::now();
  if (sinks().file != nullptr) sinks().file->add(Stage::kPersistent, label, end - took, end);
  tell_tools(Stage::kPersistent, label, [&](size_t, const Tool& tool, const char* text) {
    char timed[300];
    std::snprintf(timed, sizeof timed, "%s, %lld ns", text, static_cast<long long>(took.count()));
    tool.mark(timed);
  });
}

}  // namespace sheaf::trace
