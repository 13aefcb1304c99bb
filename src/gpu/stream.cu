#include "gpu/stream.h"

#include <mutex>

#include "gpu/checkpoints.h"
#include "gpu/coding.h"
#include "gpu/merger.h"

namespace sheaf::gpu {
namespace {

class GpuStream final : public Stream {
 public:
  GpuStream(int device, const LaunchSite& site, Memory memory)
      : device_(device), site_(site), memory_(memory) {}

  Status reduce(const Fold& fold, const Strided& sources) override {
    return launch(make_task(fold, sources));
  }
  Status reduce(const Fold& fold, const Listed& sources) override {
    return launch(make_task(fold, sources));
  }

  Status reduce(Tasks batch) override {
    return posting([&] {
      for (const Task& task : batch) SHEAF_TRY(check_recordable(site_.stream, task));
      Merger merger(site_);
      for (const Task& task : batch) {
        const Status status = merge_or_launch(merger, task, &task + 1 == batch.end());
        // A batch that is partly posted can be neither refused nor finished.
        if (status != SHEAF_OK) return merger.has_launched() ? SHEAF_ERR_DEVICE : status;
      }
      for (const Task& task : batch) site_.counters->add_work(1, task.fold.bytes);
      return SHEAF_OK;
    });
  }

  Status code(const Coding& task) override {
    return posting([&] {
      SHEAF_TRY(launch_coding(site_, task));
      site_.counters->add_work(1, task.bytes_written());
      return SHEAF_OK;
    });
  }

  Status mark(Ticket* ticket) override {
    return with_checkpoints([&] {
      SHEAF_TRY(checkpoints_.record(site_.stream, checkpoints_.latest() + 1));
      *ticket = checkpoints_.latest();
      return SHEAF_OK;
    });
  }

  Status wait(Ticket ticket, Duration most) override {
    for (Patience patience(kDeviceSpin);; patience.spin_or_nap()) {
      const Status status = test(ticket);
      if (status != SHEAF_IN_PROGRESS || patience.waited() >= most) return status;
    }
  }

  Status sync() override {
    return uncaptured("a wait", [&] { return drain(site_.stream); });
  }

  Status follow(std::unique_ptr<Event> event) override {
    return uncaptured("a wait for a stream", [&] {
      return SHEAF_RUNTIME(StreamWaitEvent, site_.stream, static_cast<NativeEvent>(event->native()),
                           0);
    });
  }

  Status hold_stream(Ticket ticket, void* native_stream) override {
    const auto other = static_cast<NativeStream>(native_stream);
    return with_checkpoints([&] {
      SHEAF_TRY(refuse_capture(other, "a ticket"));
      return checkpoints_.hold(other, ticket);
    });
  }

  Status allocate(size_t bytes, void** memory) override {
    const Status status = on_device(device_, [&] {
      // Without memory that stays fresh, tasks are still right: they take ordinary launches.
      if (memory_ == Memory::kFresh) {
        if (vendor::allocate_fresh(memory, bytes) == SHEAF_GPU(Success)) return SHEAF_OK;
        forget_error();
      }
      return SHEAF_RUNTIME(Malloc, memory, bytes);
    });
    return status == SHEAF_OK ? status
                              : fail(status, "bytes is %zu, and %s", bytes, message_buffer());
  }

  Status release(void* memory) override {
    return uncaptured("sheaf_mem_free", [&] {
      const Status drained = drain(site_.stream);
      const Error freed = SHEAF_GPU(Free)(memory);
      return drained != SHEAF_OK ? drained : check(freed, "Free");
    });
  }

  Status copy(void* dst, const void* src, size_t bytes) override {
    return uncaptured("sheaf_mem_copy", [&] {
      SHEAF_TRY(
          SHEAF_RUNTIME(MemcpyAsync, dst, src, bytes, SHEAF_GPU(MemcpyDefault), site_.stream));
      return drain(site_.stream);
    });
  }

 private:
  // One post may be several launches, and another thread's must not come between them.
  template <class Action>
  Status posting(Action action) {
    DeviceScope scope;
    SHEAF_TRY(scope.enter(device_));
    const std::lock_guard<std::mutex> lock(posting_mutex_);
    return action();
  }

  Status launch(const Task& task) {
    return posting([&] {
      SHEAF_TRY(check_recordable(site_.stream, task));
      SHEAF_TRY(launch_task(site_, task));
      site_.counters->add_work(1, task.fold.bytes);
      return SHEAF_OK;
    });
  }

  static Status merge_or_launch(Merger& merger, const Task& task, bool is_last) {
    if (!merger.has_room_for(task)) SHEAF_TRY(merger.flush());
    SHEAF_TRY(merger.take(task));
    return is_last ? merger.flush() : SHEAF_OK;
  }

  Status test(Ticket ticket) {
    return with_checkpoints([&] {
      if (ticket > checkpoints_.latest()) return refuse_ticket(ticket);
      SHEAF_TRY(checkpoints_.update(ticket));
      return ticket <= checkpoints_.done() ? SHEAF_OK : SHEAF_IN_PROGRESS;
    });
  }

  template <class Action>
  Status uncaptured(const char* what, Action action) const {
    return outside_capture(device_, site_.stream, what, action);
  }

  template <class Action>
  Status with_checkpoints(Action action) {
    const std::lock_guard<std::mutex> lock(checkpoints_mutex_);
    return uncaptured("a ticket", action);
  }

  const int device_;
  const LaunchSite site_;
  const Memory memory_;
  std::mutex posting_mutex_;  // apart, since a launch may block and a test must not
  std::mutex checkpoints_mutex_;
  Checkpoints checkpoints_;
};

}  // namespace

Status open_stream(int device, NativeStream native_stream, Memory memory, Counters& counters,
                   std::unique_ptr<Stream>* stream) {
  LaunchSite site{};
  SHEAF_TRY(find_site(device, native_stream, counters, &site));
  *stream = std::make_unique<GpuStream>(device, site, memory);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
