#include "sim/streams.h"

#include <algorithm>
#include <cfenv>
#include <cstdlib>
#include <map>
#include <mutex>

#include "sim/platform.h"

namespace sim {

struct HardwareQueue {
  size_t streams = 0;
  size_t submitted = 0;
  size_t started = 0;
  std::condition_variable advanced;
};

namespace {

constexpr size_t kMaxQueues = 32;
constexpr size_t kRocmQueues = 4;
constexpr size_t kMaxPending = 1000;

struct Hardware {
  std::mutex mutex;                                                // for every stream and queue
  std::map<std::pair<int, int>, HardwareQueue[kMaxQueues]> pools;  // by device and priority
};

// Never destroyed, so that a process may exit with work pending.
Hardware& hardware() {
  static auto* const instance = new Hardware;
  return *instance;
}

size_t cuda_queues() {
  const char* setting = secure_getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  if (setting == nullptr) return platform().is_mps ? 2 : 8;
  return std::clamp<size_t>(std::strtoul(setting, nullptr, 10), 1, kMaxQueues);
}

}  // namespace

StreamThread::StreamThread(int device, int priority)
    : device_(device), priority_(priority), keeps_queue_(platform().is_rocm) {
  const std::lock_guard<std::mutex> lock(hardware().mutex);
  if (keeps_queue_) join_queue();
  thread_ = std::thread([this] { serve(); });
}

StreamThread::~StreamThread() {
  std::unique_lock<std::mutex> lock(hardware().mutex);
  is_stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  thread_.join();
  lock.lock();
  if (keeps_queue_) leave_queue();
}

// The queue with the fewest streams. On CUDA a stream is in one only while it has work.
void StreamThread::join_queue() {
  constexpr int kAnyPriority = 100;
  HardwareQueue* pool = hardware().pools[{device_, keeps_queue_ ? priority_ : kAnyPriority}];
  queue_ = std::min_element(pool, pool + (keeps_queue_ ? kRocmQueues : cuda_queues()),
                            [](const auto& a, const auto& b) { return a.streams < b.streams; });
  ++queue_->streams;
}

void StreamThread::leave_queue() {
  --queue_->streams;
  queue_ = nullptr;
}

void StreamThread::push(Operation operation) {
  std::unique_lock<std::mutex> lock(hardware().mutex);
  changed_.wait(lock, [this] { return pending_.size() < kMaxPending; });
  if (queue_ == nullptr) join_queue();
  pending_.push_back({std::move(operation), queue_->submitted++});
  ++pushed_;
  changed_.notify_all();
}

bool StreamThread::is_idle() const {
  const std::lock_guard<std::mutex> lock(hardware().mutex);
  return finished_ == pushed_;
}

void StreamThread::drain() const {
  std::unique_lock<std::mutex> lock(hardware().mutex);
  changed_.wait(lock, [this, target = pushed_] { return finished_ >= target; });
}

void StreamThread::serve() {
  std::fesetenv(FE_DFL_ENV);  // a device does not inherit the host thread's modes
  std::unique_lock<std::mutex> lock(hardware().mutex);
  const auto let_next_start = [this] {
    ++queue_->started;
    queue_->advanced.notify_all();
  };
  for (;;) {
    changed_.wait(lock, [this] { return !pending_.empty() || is_stopping_; });
    if (pending_.empty()) return;
    const Pending next = std::move(pending_.front());
    pending_.pop_front();
    queue_->advanced.wait(lock, [&] { return queue_->started == next.turn; });
    // A wait for an event occupies the queue, and on ROCm so does any operation.
    const bool occupies_queue = keeps_queue_ || next.operation.awaited != nullptr;
    if (!occupies_queue) let_next_start();
    lock.unlock();
    while (next.operation.awaited != nullptr && !*next.operation.awaited) std::this_thread::yield();
    if (next.operation.work) next.operation.work();
    lock.lock();
    if (occupies_queue) let_next_start();
    if (++finished_ == pushed_ && !keeps_queue_) leave_queue();
    changed_.notify_all();
  }
}

}  // namespace sim
