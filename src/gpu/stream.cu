#include "gpu/stream.h"

#include <algorithm>

#include "gpu/launch.h"
#include "gpu/tickets.h"

namespace sheaf::gpu {
namespace {

// Enough that the hardware evens out the load, and few enough for any runtime's grid.
constexpr unsigned kBlocksPerMultiprocessor = 256;

class GpuStream final : public Stream {
 public:
  GpuStream(int device, const LaunchSite& site) : device_(device), site_(site) {}

  Status reduce(const Fold& fold, const Strided& sources) override { return launch(fold, sources); }

  Status reduce(const Fold& fold, const Listed& sources) override {
    if (fold.n_sources > kSourcesByValue) return launch(fold, sources);
    ListedByValue by_value{};
    std::copy_n(sources.pointers, fold.n_sources, by_value.pointers);
    return launch(fold, by_value);
  }

  Status mark(Ticket* ticket) override {
    return outside_capture("a ticket", [&] { return tickets_.issue(site_.stream, ticket); });
  }

  Status test(Ticket ticket) override {
    return outside_capture("a ticket", [&] { return tickets_.test(ticket); });
  }

  Status sync() override {
    return outside_capture("a wait", [&] { return drain(); });
  }

  Status allocate(size_t bytes, void** memory) override {
    DeviceScope scope;
    SHEAF_TRY(scope.enter(device_));
    const RelaxedCapture relaxed;
    const Status status = SHEAF_RUNTIME(Malloc, memory, bytes);
    return status == SHEAF_OK ? status
                              : fail(status, "bytes is %zu, and %s", bytes, message_buffer());
  }

  Status release(void* memory) override {
    return outside_capture("sheaf_mem_free", [&] {
      const Status drained = drain();
      const Error freed = SHEAF_GPU(Free)(memory);
      return drained != SHEAF_OK ? drained : check(freed, "Free");
    });
  }

  Status copy(void* dst, const void* src, size_t bytes) override {
    return outside_capture("sheaf_mem_copy", [&] {
      SHEAF_TRY(
          SHEAF_RUNTIME(MemcpyAsync, dst, src, bytes, SHEAF_GPU(MemcpyDefault), site_.stream));
      return drain();
    });
  }

 private:
  template <class Sources>
  Status launch(const Fold& fold, const Sources& sources) const {
    DeviceScope scope;
    SHEAF_TRY(scope.enter(device_));
    return launch_reduce(site_, fold, sources);
  }

  // Runs something that a graph cannot record.
  template <class Action>
  Status outside_capture(const char* what, Action action) const {
    DeviceScope scope;
    SHEAF_TRY(scope.enter(device_));
    SHEAF_TRY(refuse_capture(site_.stream, what));
    const RelaxedCapture relaxed;
    return action();
  }

  Status drain() const { return SHEAF_RUNTIME(StreamSynchronize, site_.stream); }

  const int device_;
  const LaunchSite site_;
  Tickets tickets_;
};

}  // namespace

Status open_stream(int device, void* native_stream, std::unique_ptr<Stream>* stream) {
  int multiprocessors = 0;
  SHEAF_TRY(
      SHEAF_RUNTIME(DeviceGetAttribute, &multiprocessors, vendor::kMultiprocessorCount, device));
  const LaunchSite site{static_cast<NativeStream>(native_stream),
                        static_cast<unsigned>(multiprocessors) * kBlocksPerMultiprocessor};
  *stream = std::make_unique<GpuStream>(device, site);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
