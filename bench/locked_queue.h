// The peer of the executor thread: a bounded queue under a mutex, with a condition variable for
// each kind of waiter, whose thread takes one task per lock.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace sheaf::bench {

template <class Task>
class LockedQueue {
 public:
  explicit LockedQueue(size_t depth) : ring_(depth), thread_([this] { serve(); }) {}
  LockedQueue(const LockedQueue&) = delete;
  LockedQueue& operator=(const LockedQueue&) = delete;
  ~LockedQueue() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      stopping_ = true;
    }
    has_task_.notify_one();
    thread_.join();
  }

  void post(const Task& task) {
    {
      std::unique_lock<std::mutex> lock(mutex_);
      has_room_.wait(lock, [this] { return posted_ - taken_ < ring_.size(); });
      ring_[posted_++ % ring_.size()] = task;
    }
    has_task_.notify_one();
  }

  void sync() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_idle_.wait(lock, [this] { return done_ == posted_; });
  }

 private:
  void serve() {
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      has_task_.wait(lock, [this] { return taken_ != posted_ || stopping_; });
      if (taken_ == posted_) return;
      const Task task = ring_[taken_++ % ring_.size()];
      lock.unlock();
      has_room_.notify_one();
      task();
      lock.lock();
      if (++done_ == posted_) is_idle_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable has_room_;
  std::condition_variable is_idle_;
  std::vector<Task> ring_;
  size_t posted_ = 0;
  size_t taken_ = 0;
  size_t done_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sheaf::bench
