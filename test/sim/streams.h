// Streams, and the few hardware queues that they share.
//
// A queue starts its operations strictly in the order that they were submitted. One that cannot
// start yet, because its own stream is busy or it waits for an event, holds up all behind it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <thread>

namespace sim {

// Something that a stream has yet to reach.
using Milestone = std::shared_ptr<std::atomic<bool>>;

struct Operation {
  std::function<void()> work;
  Milestone awaited = nullptr;
};

struct HardwareQueue;

// A thread that runs operations in order.
class StreamThread {
 public:
  StreamThread(int device, int priority);
  StreamThread(const StreamThread&) = delete;
  StreamThread& operator=(const StreamThread&) = delete;
  ~StreamThread();

  // Blocks when many are pending, as a real launch does.
  void push(Operation operation);
  bool is_idle() const;
  // Waits for what has been pushed so far.
  void drain() const;

 private:
  struct Pending {
    Operation operation;
    size_t turn;  // in the hardware queue
  };

  void serve();
  void join_queue();
  void leave_queue();

  const int device_;
  const int priority_;
  const bool keeps_queue_;
  HardwareQueue* queue_ = nullptr;
  std::deque<Pending> pending_;
  size_t pushed_ = 0;
  size_t finished_ = 0;
  bool is_stopping_ = false;
  mutable std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace sim
