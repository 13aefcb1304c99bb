#include "cpu/runtime/engine.h"

#include <numeric>

#include "cpu/runtime/direct_queue.h"
#include "cpu/runtime/machine.h"
#include "cpu/runtime/workers.h"

namespace sheaf::cpu {
namespace {

// The least piece, in bytes read and written. Below two pieces, waking a worker costs more than it
// saves.
constexpr size_t kPieceTraffic = 256 << 10;
// Each thread gets several pieces, so that one that starts late or runs slowly holds up no other
// for long.
constexpr size_t kPiecesPerThread = 16;
// A multiple of every built-in element's size, and of a cache line.
constexpr size_t kPieceAlignment = 256;

// The most that each thread does before it may pause, so that exit need not wait for a long task.
constexpr size_t kSliceTraffic = 512 << 20;
// A user's operator may be far slower than memory.
constexpr size_t kCustomSliceTraffic = 16 << 20;

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

class HostEngine final : public Engine {
 public:
  explicit HostEngine(Counters& counters) : counters_(counters) {}

  Status start(unsigned threads) { return workers_.start(threads - 1); }

  Pace pace() const override { return {kHostSpin, 32 << 10}; }
  Status attach(std::function<void()> may_pause) override {
    may_pause_ = std::move(may_pause);
    return SHEAF_OK;
  }

  Status run(const Task& task, Ticket reached, bool) override {
    with_kind(task, [this](const auto& own) { perform(own); });
    done_ = reached;
    return SHEAF_OK;
  }

  Status poll(Ticket* done) override {
    *done = done_;
    return SHEAF_OK;
  }

  Status wait_event(const Event&, Ticket, bool) override { return refuse_streams(); }
  Status stream_wait_ticket(Ticket, void*) override { return refuse_streams(); }
  WorkQueue& memory_queue() override { return memory_queue_; }

 private:
  // A task's bytes, which it reads or writes in each of several buffers.
  struct Extent {
    size_t bytes;
    size_t buffers;
    size_t alignment = kPieceAlignment;
    size_t slice_traffic = kSliceTraffic;
  };

  void perform(const ReduceTask& task) {
    const Fold& fold = task.fold;
    Extent extent{fold.bytes, fold.n_sources + size_t{1}};
    if (!custom::is_custom(fold)) {
      return with_sources(task, [&](const auto& sources) {
        share(extent, [&](size_t start, size_t end) { machine_.fold(fold, sources, start, end); });
      });
    }
    extent.alignment = std::lcm(kPieceAlignment, custom::of(fold.reduction).element_size);
    extent.slice_traffic = kCustomSliceTraffic;
    share(extent, [&](size_t start, size_t end) { fold_custom(task, start, end); });
  }

  // Here the extent counts elements, and its alignment keeps blocks whole.
  void perform(const SumTask& task) {
    static_assert(kPieceAlignment % kernel::kBlockElements == 0);
    const Volume volume(task);
    const size_t count = task.sum.count;
    share({count, divide_up(volume.read + volume.written, count)},
          [&](size_t start, size_t end) { run_sum(machine_, task, start, end); });
  }

  // Here it counts terms, and its alignment keeps complex elements whole.
  void perform(const TotalTask& task) {
    share({task.terms(), size_t{task.element_bytes} * (task.y != nullptr ? 2 : 1)},
          [&](size_t start, size_t end) { add_terms_shared(*machine_.total, task, start, end); });
  }

  void perform(const CodingTask& task) {
    begin_coding(task);
    share({task.stripes * task.bytes, task.list_size},
          [&](size_t start, size_t end) { run_coding(machine_, task, start, end); });
  }

  // Calls `work(start, end)` on pieces that cover the extent, a slice at a time.
  template <class Work>
  void share(const Extent& extent, const Work& work) {
    const size_t wanted_pieces = extent.bytes * extent.buffers / kPieceTraffic;
    if (wanted_pieces < 2) return work(0, extent.bytes);

    const size_t threads = workers_.size() + 1;
    const size_t slices = divide_up(wanted_pieces, threads * extent.slice_traffic / kPieceTraffic);
    const size_t pieces_in_slice =
        threads == 1 ? 1 : std::min(wanted_pieces, threads * kPiecesPerThread);
    const size_t piece_bytes =
        divide_up(extent.bytes, slices * pieces_in_slice * extent.alignment) * extent.alignment;
    const size_t pieces = divide_up(extent.bytes, piece_bytes);
    if (threads > 1 && pieces > 1) counters_.split_tasks.add();
    for (size_t first = 0; first < pieces; first += pieces_in_slice) {
      may_pause_();
      workers_.run(std::min(pieces_in_slice, pieces - first), [&](size_t piece) {
        const size_t start = (first + piece) * piece_bytes;
        work(start, std::min(extent.bytes, start + piece_bytes));
      });
    }
  }

  std::function<void()> may_pause_;
  const Machine& machine_ = machine();
  Counters& counters_;
  Ticket done_ = 0;
  DirectQueue memory_queue_;
  Workers workers_;
};

}  // namespace

Status open_engine(const EngineOptions& options, Counters& counters,
                   std::unique_ptr<Engine>* engine) {
  auto opened = std::make_unique<HostEngine>(counters);
  SHEAF_TRY(opened->start(std::max(options.workers, 1U)));
  *engine = std::move(opened);
  return SHEAF_OK;
}

}  // namespace sheaf::cpu
