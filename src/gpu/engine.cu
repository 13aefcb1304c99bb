#include "gpu/engine.h"

#include <mutex>

#include "gpu/checkpoints.h"
#include "gpu/merger.h"
#include "gpu/preload.h"
#include "gpu/resident.h"
#include "gpu/stream.h"

namespace sheaf::gpu {
namespace {

struct DestroyStream {
  void operator()(NativeStream stream) const {
    static_cast<void>(SHEAF_GPU(StreamDestroy)(stream));
  }
};
using OwnedStream = std::unique_ptr<std::remove_pointer_t<NativeStream>, DestroyStream>;

// Non-blocking, or the default stream would wait for it. Of the highest priority, since streams of
// one priority may share a hardware queue, and one of the caller's may be held by a gate.
Status create_stream(OwnedStream* stream) {
  int least = 0;
  int greatest = 0;
  NativeStream created = nullptr;
  SHEAF_TRY(SHEAF_RUNTIME(DeviceGetStreamPriorityRange, &least, &greatest));
  SHEAF_TRY(
      SHEAF_RUNTIME(StreamCreateWithPriority, &created, SHEAF_GPU(StreamNonBlocking), greatest));
  stream->reset(created);
  return SHEAF_OK;
}

class GpuEngine final : public Engine {
 public:
  GpuEngine(int device, OwnedStream stream, const LaunchSite& site)
      : device_(device), stream_(std::move(stream)), merger_(site), resident_(site) {}

  // The rings must outlive the kernel, even if the device cannot be made current.
  ~GpuEngine() override {
    resident_.dismiss();
    const RelaxedCapture relaxed;
    static_cast<void>(SHEAF_GPU(StreamSynchronize)(stream_.get()));
  }

  Status start(const EngineOptions& options, Counters& counters) {
    SHEAF_TRY(create_stream(&native_side_stream_));
    SHEAF_TRY(open_stream(device_, native_side_stream_.get(),
                          options.resident ? Memory::kFresh : Memory::kOrdinary, counters,
                          &side_stream_));
    return options.resident ? resident_.start(options) : SHEAF_OK;
  }

  Pace pace() const override { return {kDeviceSpin, SIZE_MAX}; }

  // For good: the thread is the executor's own.
  Status attach() override {
    auto mode = SHEAF_GPU(StreamCaptureModeRelaxed);
    SHEAF_TRY(SHEAF_RUNTIME(ThreadExchangeStreamCaptureMode, &mode));
    return SHEAF_RUNTIME(SetDevice, device_);
  }

  Status run(const Task& task, Ticket reached, bool may_defer) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    // Behind a launch, the resident kernel would need one of its own and so gain nothing.
    if (merger_.is_empty() && checkpoints_.all_done() && resident_.suits(task)) {
      const Status status = resident_.post(task, reached);
      if (status == SHEAF_OK) reached_ = reached;
      if (status == SHEAF_OK || may_defer) return status;
    }
    if (merger_.is_empty() || !merger_.has_room_for(task)) SHEAF_TRY(seal());
    SHEAF_TRY(merger_.take(task));
    reached_ = reached;
    return merger_.is_empty() ? seal() : SHEAF_OK;
  }

  Status follow(const Event& event, Ticket reached) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    SHEAF_TRY(seal());
    SHEAF_TRY(
        SHEAF_RUNTIME(StreamWaitEvent, stream_.get(), static_cast<NativeEvent>(event.native()), 0));
    reached_ = reached;
    return seal();
  }

  // The stream's order makes either source of news speak for everything before it.
  Status poll(Ticket* done) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!merger_.is_empty()) SHEAF_TRY(seal());
    SHEAF_TRY(checkpoints_.update(reached_));
    SHEAF_TRY(resident_.poll());
    *done = done_ = std::max(checkpoints_.done(), resident_.done());
    return SHEAF_OK;
  }

  Status hold_stream(Ticket ticket, void* native_stream) override {
    const auto other = static_cast<NativeStream>(native_stream);
    return outside_capture(device_, other, "a ticket", [&] {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (ticket <= done_) return SHEAF_OK;
      // Work may be lost half way through this, so a failure is the executor's.
      if (ticket > checkpoints_.latest() && seal() != SHEAF_OK) return SHEAF_ERR_DEVICE;
      return checkpoints_.hold(other, ticket);
    });
  }

  Stream& side_stream() override { return *side_stream_; }

 private:
  // Puts all that was taken so far on the stream, with a checkpoint behind it.
  Status seal() {
    SHEAF_TRY(resident_.make_way());
    SHEAF_TRY(merger_.flush());
    return reached_ > done_ ? checkpoints_.record(stream_.get(), reached_) : SHEAF_OK;
  }

  const int device_;
  const OwnedStream stream_;
  OwnedStream native_side_stream_;
  std::unique_ptr<Stream> side_stream_;

  std::mutex mutex_;  // only `hold_stream` ever contends with the executor thread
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
    OwnedStream stream;
    LaunchSite site{};
    SHEAF_TRY(preload_kernels(options.device));
    SHEAF_TRY(create_stream(&stream));
    SHEAF_TRY(find_site(options.device, stream.get(), counters, &site));
    auto opened = std::make_unique<GpuEngine>(options.device, std::move(stream), site);
    SHEAF_TRY(opened->start(options, counters));
    *engine = std::move(opened);
    return SHEAF_OK;
  });
}

}  // namespace sheaf::gpu
