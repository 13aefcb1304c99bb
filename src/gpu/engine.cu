#include "gpu/engine.h"

#include <mutex>

#include "gpu/checkpoints.h"
#include "gpu/coding.h"
#include "gpu/merger.h"
#include "gpu/preload.h"
#include "gpu/resident.h"
#include "gpu/stream.h"
#include "gpu/stream_pool.h"

namespace sheaf::gpu {
namespace {

// A launch blocks once about a thousand operations are pending, and then the thread could not poll.
constexpr size_t kMostCheckpoints = 128;

class GpuEngine final : public Engine {
 public:
  GpuEngine(int device, PooledStream stream, const LaunchSite& site)
      : device_(device), stream_(std::move(stream)), site_(site), merger_(site), resident_(site) {}

  // The rings must outlive the kernel, even if the device cannot be made current.
  ~GpuEngine() override {
    resident_.dismiss();
    DeviceScope scope;
    scope.enter(device_);
    const RelaxedCapture relaxed;
    drain(stream_.get());
  }

  Status start(const EngineOptions& options, Counters& counters) {
    SHEAF_TRY(take_stream(device_, StreamUse::kMemoryCalls, &native_side_stream_));
    SHEAF_TRY(open_stream(device_, native_side_stream_.get(),
                          options.resident ? Memory::kFresh : Memory::kOrdinary, counters,
                          &side_stream_));
    return options.resident ? resident_.start(options) : SHEAF_OK;
  }

  Pace pace() const override { return {kDeviceSpin, SIZE_MAX}; }

  // For good: the thread is the executor's own. Any earlier call would make a context on device 0.
  Status attach() override {
    auto mode = SHEAF_GPU(StreamCaptureModeRelaxed);
    SHEAF_TRY(SHEAF_RUNTIME(SetDevice, device_));
    return SHEAF_RUNTIME(ThreadExchangeStreamCaptureMode, &mode);
  }

  Status run(const Task& task, Ticket reached, bool may_defer) override {
    return locked([&] {
      if (may_defer && is_full()) return SHEAF_IN_PROGRESS;
      // Behind a launch, the resident kernel would need one of its own and so gain nothing.
      if (merger_.is_empty() && checkpoints_.pending() == 0 && resident_.suits(task)) {
        const Status status = resident_.post(task, reached);
        if (status == SHEAF_OK) reached_ = reached;
        if (status == SHEAF_OK || may_defer) return status;
      }
      if (merger_.is_empty() || !merger_.has_room_for(task)) SHEAF_TRY(seal());
      SHEAF_TRY(merger_.take(task));
      reached_ = reached;
      return merger_.is_empty() ? checkpoint() : SHEAF_OK;
    });
  }

  Status run(const Coding& task, Ticket reached, bool may_defer) override {
    return put_on_stream(reached, may_defer, [&] { return launch_coding(site_, task); });
  }

  Status follow(const Event& event, Ticket reached, bool may_defer) override {
    return put_on_stream(reached, may_defer, [&] {
      const auto native = static_cast<NativeEvent>(event.native());
      const Error error = SHEAF_GPU(StreamWaitEvent)(stream_.get(), native, 0);
      // The event's stream has begun a capture since, and the wait can follow once that ends.
      return is_due_to_capture(error) ? SHEAF_IN_PROGRESS : check(error, "StreamWaitEvent");
    });
  }

  // The stream's order makes either source of news speak for everything before it.
  Status poll(Ticket* done) override {
    return locked([&] {
      if (!merger_.is_empty()) SHEAF_TRY(seal());
      SHEAF_TRY(checkpoints_.update());
      SHEAF_TRY(resident_.poll());
      *done = done_ = std::max(checkpoints_.done(), resident_.done());
      return SHEAF_OK;
    });
  }

  Status hold_stream(Ticket ticket, void* native_stream) override {
    const auto other = static_cast<NativeStream>(native_stream);
    return outside_capture(device_, other, "a ticket", [&] {
      Status held = SHEAF_OK;
      const Status sealed = locked([&] {
        if (ticket <= done_) return SHEAF_OK;
        if (ticket > checkpoints_.latest()) SHEAF_TRY(seal());
        held = checkpoints_.hold(other, ticket);
        return SHEAF_OK;
      });
      return sealed == SHEAF_OK ? held : SHEAF_ERR_DEVICE;
    });
  }

  Stream& side_stream() override { return *side_stream_; }

 private:
  // After an error some work may be lost, so no later checkpoint could be trusted, on any thread.
  template <class Action>
  Status locked(Action action) {
    const std::lock_guard<std::mutex> lock(mutex_);
    SHEAF_TRY(failure_.report());
    const Status status = guarded(action);
    if (status < SHEAF_OK) failure_.keep(status);
    return status;
  }

  template <class Action>
  Status put_on_stream(Ticket reached, bool may_defer, Action action) {
    return locked([&] {
      if (may_defer && is_full()) return SHEAF_IN_PROGRESS;
      SHEAF_TRY(seal());
      SHEAF_TRY(action());
      reached_ = reached;
      return checkpoint();
    });
  }

  bool is_full() const { return checkpoints_.pending() >= kMostCheckpoints; }

  // Puts all that was taken so far on the stream, with a checkpoint behind it.
  Status seal() {
    const bool is_covered =
        merger_.is_empty() && reached_ <= std::max(done_, checkpoints_.latest());
    SHEAF_TRY(resident_.make_way());
    SHEAF_TRY(merger_.flush());
    return is_covered ? SHEAF_OK : checkpoint();
  }

  Status checkpoint() { return checkpoints_.record(stream_.get(), reached_); }

  const int device_;
  const PooledStream stream_;
  const LaunchSite site_;
  PooledStream native_side_stream_;
  std::unique_ptr<Stream> side_stream_;

  std::mutex mutex_;  // only `hold_stream` ever contends with the executor thread
  KeptFailure failure_;
  Ticket reached_ = 0;
  Ticket done_ = 0;
  Merger merger_;
  Resident resident_;
  Checkpoints checkpoints_;
};

}  // namespace

Status open_engine(const EngineOptions& options, Counters& counters,
                   std::unique_ptr<Engine>* engine) {
  return on_device(options.device, [&] {
    PooledStream stream;
    LaunchSite site{};
    SHEAF_TRY(prepare_device(options.device));
    SHEAF_TRY(take_stream(options.device, StreamUse::kTasks, &stream));
    SHEAF_TRY(find_site(options.device, stream.get(), counters, &site));
    auto opened = std::make_unique<GpuEngine>(options.device, std::move(stream), site);
    SHEAF_TRY(opened->start(options, counters));
    *engine = std::move(opened);
    return SHEAF_OK;
  });
}

}  // namespace sheaf::gpu
