// Runs work in a child process, so that a hang or a crash costs that work alone.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <string>

namespace sheaf::tools {

// Zeroed memory that children share with this process. Throws if there is none.
std::shared_ptr<void> map_shared(size_t bytes);

template <class T>
std::shared_ptr<T> make_shared_with_children() {
  const std::shared_ptr<void> memory = map_shared(sizeof(T));
  return {memory, new (memory.get()) T{}};
}

class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  // For the child: names what it does next, and how long that may take.
  void begin(const std::string& step, std::chrono::seconds limit);
  // The latest such name. For the parent, once the child has ended.
  std::string step() const { return state_->step; }

  // Gives "" if `body` returned 0, and otherwise what became of the child. This process must have
  // one thread, and must not have used a GPU.
  std::string run(const std::function<int()>& body, std::chrono::seconds first_limit);

 private:
  struct State {
    std::atomic<Clock::time_point> deadline;  // it orders nothing else
    char step[256];
  };

  const std::shared_ptr<State> state_ = make_shared_with_children<State>();
};

}  // namespace sheaf::tools
