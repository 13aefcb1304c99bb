#include "gpu/engine/engine.h"

#include <mutex>

#include "gpu/engine/direct_queue.h"
#include "gpu/engine/merger.h"
#include "gpu/engine/persistent.h"
#include "gpu/engine/preload.h"
#include "gpu/runtime/event_ring.h"
#include "gpu/runtime/stream_pool.h"

namespace sheaf::gpu {
namespace {

// A launch blocks once about a thousand operations are pending, and then the thread could not poll.
constexpr size_t kMaxPendingEvents = 128;

class GpuEngine final : public Engine {
 public:
  GpuEngine(int device, PooledStream stream, const LaunchSite& site)
      : device_(device), stream_(std::move(stream)), merger_(site), persistent_(site) {}

  // The rings must outlive the kernel, even if the device cannot be made current.
  ~GpuEngine() override {
    persistent_.dismiss();
    DeviceScope scope;
    scope.enter(device_);
    const RelaxedCapture relaxed;
    drain(stream_.get());
  }

  Status start(const EngineOptions& options, Counters& counters) {
    SHEAF_TRY(claim_stream(device_, StreamUse::kMemoryCalls, &memory_stream_));
    SHEAF_TRY(open_direct_queue(device_, memory_stream_.get(),
                                options.is_persistent ? Memory::kCoherent : Memory::kOrdinary,
                                counters, &memory_queue_));
    return options.is_persistent ? persistent_.start(options) : SHEAF_OK;
  }

  Pace pace() const override { return {kDeviceSpin, SIZE_MAX}; }

  // The device stays current, since the thread is the executor's own. Any earlier runtime call
  // would make a context on device 0.
  Status attach(std::function<void()>) override {
    auto mode = SHEAF_GPU(StreamCaptureModeRelaxed);
    SHEAF_TRY(SHEAF_RUNTIME(SetDevice, device_));
    return SHEAF_RUNTIME(ThreadExchangeStreamCaptureMode, &mode);
  }

  Status run(const Task& task, Ticket reached, bool may_defer) override {
    return locked([&] {
      if (may_defer && is_full()) return SHEAF_IN_PROGRESS;
      // Behind a launch, the persistent kernel would need one of its own and so gain nothing.
      const ReduceTask* small = Record::suitable(task);
      if (small != nullptr && merger_.is_empty() && events_.pending() == 0 &&
          persistent_.admit(*small)) {
        const Status status = persistent_.post(*small, reached);
        if (status == SHEAF_OK) reached_ = reached;
        if (status == SHEAF_OK || may_defer) return status;
      }
      if (merger_.is_empty() || !merger_.has_room_for(task)) SHEAF_TRY(flush());
      SHEAF_TRY(merger_.add(task));
      reached_ = reached;
      return merger_.is_empty() ? record_event() : SHEAF_OK;
    });
  }

  Status wait_event(const Event& event, Ticket reached, bool may_defer) override {
    return locked([&] {
      if (may_defer && is_full()) return SHEAF_IN_PROGRESS;
      SHEAF_TRY(flush());
      const auto native = static_cast<NativeEvent>(event.native());
      const Error error = SHEAF_GPU(StreamWaitEvent)(stream_.get(), native, 0);
      // The event's stream has begun a capture since, and the wait can follow once that ends.
      if (is_due_to_capture(error)) return SHEAF_IN_PROGRESS;
      SHEAF_TRY(check(error, "StreamWaitEvent"));
      reached_ = reached;
      return record_event();
    });
  }

  // The events and the persistent kernel share one stream, so what either has done covers all
  // before it.
  Status poll(Ticket* done) override {
    return locked([&] {
      if (!merger_.is_empty()) SHEAF_TRY(flush());
      SHEAF_TRY(events_.update());
      SHEAF_TRY(persistent_.poll());
      *done = done_ = std::max(events_.done(), persistent_.done());
      return SHEAF_OK;
    });
  }

  Status stream_wait_ticket(Ticket ticket, void* native_stream) override {
    const auto other = static_cast<NativeStream>(native_stream);
    SHEAF_TRY(refuse_second_runtime());
    return outside_capture(device_, other, "a ticket", [&] {
      Status held = SHEAF_OK;
      const Status flushed = locked([&] {
        if (ticket <= done_) return SHEAF_OK;
        if (ticket > events_.latest()) SHEAF_TRY(flush());
        held = events_.make_wait(other, ticket);
        return SHEAF_OK;
      });
      return flushed == SHEAF_OK ? held : SHEAF_ERR_DEVICE;
    });
  }

  WorkQueue& memory_queue() override { return *memory_queue_; }

 private:
  // After an error some work may be lost, so no later event could be trusted, on any thread.
  template <class Action>
  Status locked(Action action) {
    const std::lock_guard<std::mutex> lock(mutex_);
    SHEAF_TRY(failure_.report());
    const Status status = guarded(action);
    if (status < SHEAF_OK) failure_.keep(status);
    return status;
  }

  bool is_full() const { return events_.pending() >= kMaxPendingEvents; }

  // Puts all that was taken so far on the stream, with an event behind it.
  Status flush() {
    const bool is_covered = merger_.is_empty() && reached_ <= std::max(done_, events_.latest());
    SHEAF_TRY(persistent_.make_way());
    SHEAF_TRY(merger_.flush());
    return is_covered ? SHEAF_OK : record_event();
  }

  Status record_event() { return events_.record(stream_.get(), reached_); }

  const int device_;
  const PooledStream stream_;
  PooledStream memory_stream_;
  std::unique_ptr<WorkQueue> memory_queue_;

  std::mutex mutex_;  // only `stream_wait_ticket` ever contends with the executor thread
  KeptFailure failure_;
  Ticket reached_ = 0;
  Ticket done_ = 0;
  Merger merger_;
  PersistentKernel persistent_;
  EventRing events_;
};

}  // namespace

Status open_engine(const EngineOptions& options, Counters& counters,
                   std::unique_ptr<Engine>* engine) {
  return on_device(options.device, [&] {
    PooledStream stream;
    LaunchSite site{};
    SHEAF_TRY(preload_device(options.device));
    SHEAF_TRY(claim_stream(options.device, StreamUse::kTasks, &stream));
    SHEAF_TRY(find_site(options.device, stream.get(), counters, &site));
    auto opened = std::make_unique<GpuEngine>(options.device, std::move(stream), site);
    SHEAF_TRY(opened->start(options, counters));
    *engine = std::move(opened);
    return SHEAF_OK;
  });
}

}  // namespace sheaf::gpu
