#include "cpu/engine.h"

#include <numeric>

#include "cpu/host_stream.h"
#include "cpu/machine.h"
#include "cpu/workers.h"

namespace sheaf::cpu {
namespace {

// In bytes read and written. Below two pieces, waking a worker costs more than it saves.
constexpr size_t kPieceTraffic = 256 << 10;
// Several to a thread, so that one that starts late or runs slowly holds up no other for long.
constexpr size_t kPiecesPerThread = 16;
// A multiple of every built-in element's size, and of a cache line.
constexpr size_t kPieceAlignment = 256;

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

class HostEngine final : public Engine {
 public:
  explicit HostEngine(Counters& counters) : counters_(counters) {}

  Status start(unsigned threads) { return workers_.start(threads - 1); }

  Pace pace() const override { return {kHostSpin, 32 << 10}; }
  Status attach() override { return SHEAF_OK; }

  Status run(const Task& task, Ticket reached, bool) override {
    if (custom::is_custom(task.fold)) {
      fold_with_operator(task);
    } else {
      with_sources(task, [&](const auto& sources) { fold(task.fold, sources); });
    }
    done_ = reached;
    return SHEAF_OK;
  }

  Status run(const Coding& task, Ticket reached, bool) override {
    begin_coding(task);
    share(task.stripes * task.bytes, task.n_inputs + task.n_outputs(),
          [&](size_t start, size_t end) { run_coding(task, start, end); });
    done_ = reached;
    return SHEAF_OK;
  }

  Status poll(Ticket* done) override {
    *done = done_;
    return SHEAF_OK;
  }

  Status follow(const Event&, Ticket, bool) override { return refuse_streams(); }
  Status hold_stream(Ticket, void*) override { return refuse_streams(); }
  Stream& side_stream() override { return side_stream_; }

 private:
  template <class Sources>
  void fold(const Fold& whole, const Sources& sources) {
    share(whole.bytes, whole.n_sources + 1,
          [&](size_t start, size_t end) { machine_.fold(whole, sources, start, end); });
  }

  void fold_with_operator(const Task& whole) {
    const auto fold_piece = [&](size_t start, size_t end) { fold_custom(whole, start, end); };
    const size_t element = custom::of(whole.fold.reduction).element_size;
    share(whole.fold.bytes, whole.fold.n_sources + 1, fold_piece,
          std::lcm(kPieceAlignment, element));
  }

  // Calls `work(start, end)` on pieces that cover `bytes`, in each of so many buffers.
  template <class Work>
  void share(size_t bytes, size_t buffers, const Work& work, size_t alignment = kPieceAlignment) {
    const size_t wanted = bytes * buffers / kPieceTraffic;
    if (wanted < 2 || workers_.size() == 0) return work(0, bytes);

    const size_t most = std::min(wanted, (workers_.size() + 1) * kPiecesPerThread);
    const size_t piece_bytes = divide_up(bytes, most * alignment) * alignment;
    const size_t pieces = divide_up(bytes, piece_bytes);
    if (pieces > 1) counters_.split_tasks.add();
    workers_.run(pieces, [&](size_t piece) {
      work(piece * piece_bytes, std::min(bytes, (piece + 1) * piece_bytes));
    });
  }

  const Machine& machine_ = machine();
  Counters& counters_;
  Ticket done_ = 0;
  HostStream side_stream_;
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
