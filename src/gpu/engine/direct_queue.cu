#include "gpu/engine/direct_queue.h"

#include <atomic>
#include <mutex>

#include "gpu/engine/merger.h"
#include "gpu/runtime/event_ring.h"

namespace sheaf::gpu {
namespace {

class DirectQueue final : public WorkQueue {
 public:
  DirectQueue(int device, const LaunchSite& site, Memory memory)
      : device_(device), site_(site), memory_(memory) {}

  Status post(Batch tasks) override {
    SHEAF_TRY(refuse_second_runtime());
    SHEAF_TRY(claim_stream());
    DeviceScope scope;
    SHEAF_TRY(scope.enter(device_));
    // One post may be several launches, and another thread's must not come between them.
    const std::lock_guard<std::mutex> lock(posting_mutex_);
    for (size_t i = 0; i < tasks.size(); ++i) SHEAF_TRY(check_recordable(site_.stream, tasks[i]));
    SHEAF_TRY(tasks.size() == 1 ? launch_any(site_, tasks[0]) : launch_batch(tasks));
    for (size_t i = 0; i < tasks.size(); ++i) site_.counters->add_work(1, Volume(tasks[i]).written);
    return SHEAF_OK;
  }

  Status mark(Ticket* ticket) override {
    SHEAF_TRY(claim_stream());
    return with_events([&] {
      SHEAF_TRY(events_.record(site_.stream, events_.latest() + 1));
      *ticket = events_.latest();
      return SHEAF_OK;
    });
  }

  Status wait(Ticket ticket, Duration most) override {
    for (Backoff backoff(kDeviceSpin);; backoff.spin_or_nap()) {
      const Status status = test(ticket);
      if (status != SHEAF_IN_PROGRESS || backoff.waited() >= most) return status;
    }
  }

  Status sync() override {
    return on_stream("a wait", [&] { return drain(site_.stream); });
  }

  Status wait_event(std::unique_ptr<Event> event) override {
    return on_stream("a wait for a stream", [&] {
      return SHEAF_RUNTIME(StreamWaitEvent, site_.stream, static_cast<NativeEvent>(event->native()),
                           0);
    });
  }

  Status stream_wait_ticket(Ticket ticket, void* native_stream) override {
    const auto other = static_cast<NativeStream>(native_stream);
    SHEAF_TRY(refuse_second_runtime());
    return with_events([&] {
      SHEAF_TRY(refuse_capture(other, "a ticket"));
      return events_.make_wait(other, ticket);
    });
  }

  Status allocate(size_t bytes, void** memory) override {
    const Status status = on_device(device_, [&] {
      // Without coherent memory, tasks are still right: they take ordinary launches.
      if (memory_ == Memory::kCoherent) {
        if (vendor::allocate_coherent(memory, bytes) == SHEAF_GPU(Success)) return SHEAF_OK;
        forget_error();
      }
      return SHEAF_RUNTIME(Malloc, memory, bytes);
    });
    return status == SHEAF_OK ? status
                              : fail(status, "bytes is %zu, and %s", bytes, message_buffer());
  }

  Status release(void* memory) override {
    return on_stream("sheaf_mem_free", [&] {
      const Status drained = drain(site_.stream);
      const Error freed = SHEAF_GPU(Free)(memory);
      return drained != SHEAF_OK ? drained : check(freed, "Free");
    });
  }

  Status copy(void* dst, const void* src, size_t bytes) override {
    SHEAF_TRY(refuse_second_runtime());
    return on_stream("sheaf_mem_copy", [&] {
      SHEAF_TRY(
          SHEAF_RUNTIME(MemcpyAsync, dst, src, bytes, SHEAF_GPU(MemcpyDefault), site_.stream));
      return drain(site_.stream);
    });
  }

 private:
  Status launch_batch(Batch tasks) {
    if (merger_ == nullptr) merger_ = std::make_unique<Merger>(site_);
    const Status status = merge(tasks);
    // A batch that is partly posted can be neither refused nor finished.
    return merger_->check_launched() && status != SHEAF_OK ? SHEAF_ERR_DEVICE : status;
  }

  // The merger is left empty, whatever the status.
  Status merge(Batch tasks) {
    for (size_t i = 0; i < tasks.size(); ++i) {
      if (!merger_->has_room_for(tasks[i])) SHEAF_TRY(merger_->flush());
      SHEAF_TRY(merger_->add(tasks[i]));
    }
    return merger_->flush();
  }

  Status test(Ticket ticket) {
    return with_events([&] {
      if (ticket > events_.latest()) return refuse_ticket(ticket);
      SHEAF_TRY(events_.update(ticket));
      return ticket <= events_.done() ? SHEAF_OK : SHEAF_IN_PROGRESS;
    });
  }

  // A per-thread stream belongs to the first thread that uses it. Any may ask about a ticket.
  Status claim_stream() {
    const uint64_t thread = thread_of(site_.stream);
    uint64_t owner = 0;
    if (thread == 0 || stream_thread_.compare_exchange_strong(owner, thread) || owner == thread)
      return SHEAF_OK;
    return fail(
        SHEAF_ERR_INVALID_ARG,
        "ex is on the per-thread stream of another thread, with which this thread's work "
        "would have no order; give each thread an executor, or share a stream that you create");
  }

  template <class Action>
  Status on_stream(const char* what, Action action) {
    SHEAF_TRY(claim_stream());
    return outside_capture(device_, site_.stream, what, action);
  }

  template <class Action>
  Status with_events(Action action) {
    const std::lock_guard<std::mutex> lock(events_mutex_);
    return outside_capture(device_, site_.stream, "a ticket", action);
  }

  const int device_;
  const LaunchSite site_;
  const Memory memory_;
  std::atomic<uint64_t> stream_thread_{0};  // it orders nothing
  std::mutex posting_mutex_;                // apart, since a launch may block and a test must not
  std::unique_ptr<Merger> merger_;  // made for the first batch, since it is too large for a stack
  std::mutex events_mutex_;
  EventRing events_;
};

}  // namespace

Status open_direct_queue(int device, NativeStream native_stream, Memory memory, Counters& counters,
                         std::unique_ptr<WorkQueue>* queue) {
  LaunchSite site{};
  SHEAF_TRY(find_site(device, native_stream, counters, &site));
  *queue = std::make_unique<DirectQueue>(device, site, memory);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
