// A thread that runs operations in order: the heart of a simulated stream.
#pragma once

#include <cfenv>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace sim {

using Operation = std::function<void()>;

class WorkQueue {
 public:
  WorkQueue() : thread_([this] { serve(); }) {}
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue() {
    push(nullptr);
    thread_.join();
  }

  // Blocks when many are pending, as a real launch does.
  void push(Operation operation) {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this] { return queue_.size() < 1000; });
    queue_.push_back(std::move(operation));
    ++pushed_;
    changed_.notify_all();
  }

  bool is_idle() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return finished_ == pushed_;
  }

  // Waits for what has been pushed so far.
  void drain() {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this, target = pushed_] { return finished_ >= target; });
  }

 private:
  void serve() {
    std::fesetenv(FE_DFL_ENV);  // a device does not inherit the host thread's modes
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      changed_.wait(lock, [this] { return !queue_.empty(); });
      const Operation operation = std::move(queue_.front());
      queue_.pop_front();
      if (!operation) return;
      lock.unlock();
      operation();
      lock.lock();
      ++finished_;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Operation> queue_;
  size_t pushed_ = 0;
  size_t finished_ = 0;
  std::thread thread_;
};

}  // namespace sim
