// Ways to stop work from finishing, until they are released or their scope ends.
#pragma once

#include <sheaf/sheaf.h>

#include <csignal>
#include <optional>

#include "support/driver.h"

namespace sheaf::test {

class StreamHold {
 public:
  StreamHold(const Driver& driver, void* stream)
      : driver_(driver), stream_(stream), open_(driver.hold(stream)) {}
  StreamHold(const StreamHold&) = delete;
  StreamHold& operator=(const StreamHold&) = delete;
  ~StreamHold() {
    open();
    driver_.synchronize(stream_);
  }

  void open() const { open_(); }

 private:
  const Driver& driver_;
  void* stream_;
  std::function<void()> open_;
};

// Takes one place in the executor's queue. On a GPU that is a wait for a held stream. On the CPU it
// is a task whose source faults, and whose signal handler waits.
class ExecutorHold {
 public:
  ExecutorHold(sheaf_executor_t* ex, const Driver* driver, void* stream);
  ExecutorHold(const ExecutorHold&) = delete;
  ExecutorHold& operator=(const ExecutorHold&) = delete;
  ~ExecutorHold();

  void open();

 private:
  std::optional<StreamHold> stream_hold_;
  struct sigaction saved_ {};
};

}  // namespace sheaf::test
