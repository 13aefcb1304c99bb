#include "gpu/engine/gate.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>

#include "gpu/engine/preload.h"
#include "gpu/kernels/gate_kernel.h"
#include "gpu/runtime/event.h"
#include "gpu/runtime/hardware_queues.h"
#include "gpu/runtime/mapped.h"

namespace sheaf::gpu {
namespace {

class Latches {
 public:
  // Never destroyed, since a kernel may be looking at a latch.
  static Latches& all() {
    static Latches* const latches = new Latches;
    return *latches;
  }

  Status acquire(Turn* turn) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (spare_.empty()) SHEAF_TRY(add_page());
    in_use_.splice(in_use_.begin(), spare_, spare_.begin());
    ++in_use_.front().value;
    *turn = in_use_.front();
    return SHEAF_OK;
  }

  void release(const Turn& turn) {
    const std::lock_guard<std::mutex> lock(mutex_);
    spare_.splice(spare_.begin(), in_use_,
                  std::find_if(in_use_.begin(), in_use_.end(),
                               [&](Turn other) { return other.latch == turn.latch; }));
  }

 private:
  static constexpr size_t kPageLatches = 512;

  // The runtime's own exit handler, which runs after this one, may wait for the device.
  Latches() {
    if (std::atexit([] { all().open_all(); }) != 0) throw std::bad_alloc();
  }

  void open_all() {
    if (getpid() != process_) return;  // a child of fork may share the words, or not have them
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const Turn& turn : in_use_) store_release(*turn.latch, turn.value);
  }

  Status add_page() {
    std::list<Turn> turns(kPageLatches);
    std::list<MappedBlock> page(1);
    SHEAF_TRY(page.front().allocate(kPageLatches * sizeof(uint64_t)));
    auto* latch = static_cast<uint64_t*>(page.front().get());
    for (Turn& turn : turns) turn = {latch++, 0};
    spare_.swap(turns);
    pages_.splice(pages_.end(), page);
    return SHEAF_OK;
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::list<MappedBlock> pages_;
  std::list<Turn> in_use_;
  std::list<Turn> spare_;
};

class GpuGate final : public Gate {
 public:
  ~GpuGate() override {
    if (turn_.latch == nullptr) return;
    open();
    Latches::all().release(turn_);
  }

  Status close(int device, void* native_stream) {
    const auto stream = static_cast<NativeStream>(native_stream);
    return outside_capture(device, stream, "a gate", [&] {
      SHEAF_TRY(claim_.acquire(device, stream));
      SHEAF_TRY(create_event(device, &arrival_));
      SHEAF_TRY(arrival_->record(stream));
      SHEAF_TRY(preload_device(device));
      SHEAF_TRY(Latches::all().acquire(&turn_));
      return launch_gate(stream, turn_);
    });
  }

  Status test() const override { return arrival_->test(); }
  void open() final {
    store_release(*turn_.latch, turn_.value);
    claim_.release();
  }

 private:
  std::unique_ptr<Event> arrival_;
  QueueClaim claim_;
  Turn turn_{};
};

}  // namespace

Status create_gate(int device, void* native_stream, std::unique_ptr<Gate>* gate) {
  for (const char* variable : vendor::kLaunchBlockingVariables) {
    const char* blocking = secure_getenv(variable);
    if (blocking == nullptr || std::strtol(blocking, nullptr, 10) == 0) continue;
    return fail(SHEAF_ERR_UNSUPPORTED, "%s is set, so the launch of a gate would never return",
                variable);
  }
  if (vendor::loads_kernels_lazily()) {
    return fail(SHEAF_ERR_UNSUPPORTED,
                "CUDA loads kernels lazily, so the first launch of any kernel would wait for a "
                "closed gate, and might hang; start the program with CUDA_MODULE_LOADING=EAGER");
  }
  auto created = std::make_unique<GpuGate>();
  SHEAF_TRY(created->close(device, native_stream));
  *gate = std::move(created);
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
