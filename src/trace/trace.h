// Ranges for each task's post, its wait in a queue, and its run. Every use is inside SHEAF_TRACED.
// The wrappers are always inlined, and cost one load while tracing is off.
#pragma once

#include "trace/annotate.h"

#ifndef SHEAF_NO_TRACING
#include <atomic>

#include "core/backoff.h"
#include "core/error.h"

namespace sheaf::trace {

enum class Stage : uint8_t { kPost, kQueued, kRun, kPersistent };

// What a range says of its task.
struct Label {
  const char* kind;  // these two are literals
  const char* type;
  char op[SHEAF_MAX_OP_NAME + 1];  // empty if there is none
  size_t tasks;
  size_t count;
  size_t bytes;  // of a destination or shard, over all of the tasks
};

// A range that ends on another thread.
struct Handover {
  Label label;
  Clock::time_point start;
  uint64_t tool_ranges[2];
};

enum class State : uint8_t { kOff, kOn, kUnread };
inline std::atomic<State> state{State::kUnread};

#define SHEAF_WRAPPER [[gnu::always_inline]] inline

// Not through std::atomic, whose functions are calls at -O0.
SHEAF_WRAPPER bool may_be_on() {
  return __builtin_expect(
      __atomic_load_n(reinterpret_cast<const uint8_t*>(&state), __ATOMIC_RELAXED) != 0, 0);
}

// Reads SHEAF_TRACE, the first time, and tells whether it asks for anything.
Status start(bool* is_on);

// The rest is for when tracing is on.
Clock::time_point open(Stage stage, const Label& label);
void close(Stage stage, const Label& label, Clock::time_point start);
// The label of the range that this thread last opened or resumed.
const Label& current();
void resume(const Label& label);
void hand_over(Handover* handover);
void adopt(const Handover& handover);
// For a task that has just been seen to end on a device.
void record_persistent(const Label& label, Duration took);

// From `begin` to the end of its scope.
class Range {
 public:
  SHEAF_WRAPPER Range() : stage_(Stage::kPost), label_(nullptr) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  SHEAF_WRAPPER ~Range() {
    if (label_ != nullptr) close(stage_, *label_, start_.time);
  }

  // The label outlives the range.
  SHEAF_WRAPPER void begin(Stage stage, const Label& label) {
    stage_ = stage;
    label_ = &label;
    start_.time = open(stage, label);
  }

 private:
  union Unset {
    SHEAF_WRAPPER Unset() {}
    Clock::time_point time;
  };

  Stage stage_;
  const Label* label_;
  Unset start_;
};

}  // namespace sheaf::trace
#endif
