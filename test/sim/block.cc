#include "sim/block.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "sim/device.h"
#include "sim/platform.h"

namespace sim {
namespace {

constexpr unsigned kShuffleLanes = 32;
constexpr size_t kMaxShuffledWords = 4;
constexpr size_t kSharedBytes = 48 << 10;

std::atomic<size_t> reserved_shared_bytes{0};

// A stack on which threads run, one after another. It lasts until the process ends.
struct Fiber {
  explicit Fiber(void (*entry)()) {
    constexpr size_t kGuardBytes = 64 << 10;
    constexpr size_t kStackBytes = 256 << 10;
    auto* memory = static_cast<std::byte*>(
        mmap(nullptr, kGuardBytes + kStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mprotect(memory + kGuardBytes, kStackBytes, PROT_READ | PROT_WRITE) != 0) std::abort();
    getcontext(&context);
    context.uc_stack = {memory + kGuardBytes, 0, kStackBytes};
    makecontext(&context, entry, 0);
    context.uc_stack = {};  // or ASan would forget the stack's red zones at every switch
  }

  ucontext_t context{};
};

struct Thread {
  enum class State { kReady, kAtShuffle, kAtBarrier, kFinished };

  State state = State::kReady;
  Fiber* fiber = nullptr;  // once it has had to wait
  int barrier = 0;
  unsigned source_lane = 0;
  size_t word_count = 0;
  uint32_t sent[kMaxShuffledWords] = {};
  uint32_t* received = nullptr;
};
using State = Thread::State;

struct Grid {
  const std::function<void()>& body;
  unsigned blocks;
  unsigned threads;
  unsigned warp_lanes;
};

// Runs one block at a time.
class Multiprocessor {
 public:
  static inline thread_local Multiprocessor* current = nullptr;

  void run(const Grid& grid, unsigned block) {
    current = this;
    grid_ = &grid;
    block_ = block;
    is_shared_spoiled_ = false;
    threads_.assign(grid.threads, {});
    const unsigned warps = (grid.threads + grid.warp_lanes - 1) / grid.warp_lanes;
    do {
      for (unsigned i = 0; i < warps; ++i) run_warp(in_order(i, warps));
    } while (pass_barrier());
    current = nullptr;
  }

  const Grid& grid() const { return *grid_; }
  unsigned block() const { return block_; }
  unsigned index() const { return running_; }
  Thread& thread() { return threads_[running_]; }
  WarpTraffic& traffic() { return traffic_; }

  // It starts as junk, as on hardware.
  std::byte* shared_memory() {
    if (!is_shared_spoiled_) std::memset(shared_, 0xA5, sizeof shared_);
    is_shared_spoiled_ = true;
    return shared_;
  }

  // For the running thread.
  void wait_at(State state) {
    thread().state = state;
    thread().fiber = fiber_;
    swapcontext(&fiber_->context, &scheduler_);
  }

 private:
  unsigned in_order(unsigned i, unsigned count) const {
    return block_ % 2 == 0 ? count - 1 - i : i;
  }

  // Until each of its lanes has finished or is at a barrier.
  void run_warp(unsigned warp) {
    first_ = warp * grid_->warp_lanes;
    lanes_ = std::min(grid_->warp_lanes, grid_->threads - first_);
    do {
      for (turn_ = 0; turn_ < lanes_; ++turn_) {
        running_ = first_ + in_order(turn_, lanes_);
        if (thread().state != State::kReady) continue;
        fiber_ = thread().fiber != nullptr ? thread().fiber : acquire_fiber();
        swapcontext(&scheduler_, &fiber_->context);
      }
    } while (pass_shuffles());
    traffic_.flush();
  }

  Fiber* acquire_fiber() {
    if (idle_fibers_.empty()) return &fibers_.emplace_back([] { current->serve(); });
    Fiber* fiber = idle_fibers_.back();
    idle_fibers_.pop_back();
    return fiber;
  }

  // A fiber's own loop. Threads that never wait follow each other here with no switch.
  [[noreturn]] void serve() {
    for (;;) {
      grid_->body();
      thread().state = State::kFinished;
      if (thread().fiber == nullptr && turn_ + 1 < lanes_) {
        running_ = first_ + in_order(++turn_, lanes_);
        continue;
      }
      idle_fibers_.push_back(fiber_);
      swapcontext(&fiber_->context, &scheduler_);
    }
  }

  // The halves of a warp of 64 need not be at the same place. Returns whether any lane goes on.
  bool pass_shuffles() {
    bool has_passed = false;
    for (unsigned first = first_; first < first_ + lanes_; first += kShuffleLanes) {
      Thread* lanes = &threads_[first];
      const unsigned size = std::min(kShuffleLanes, first_ + lanes_ - first);
      const auto is_with_first = [lanes](const Thread& lane) {
        return lane.state == State::kAtShuffle && lane.word_count == lanes->word_count &&
               lane.source_lane < kShuffleLanes;
      };
      const bool is_whole =
          size == kShuffleLanes && std::all_of(lanes, lanes + size, is_with_first);
      for (Thread* lane = lanes; lane != lanes + size; ++lane) {
        if (lane->state != State::kAtShuffle) continue;
        if (is_whole) {
          std::copy_n(lanes[lane->source_lane].sent, lane->word_count, lane->received);
        } else {
          trap(simErrorIllegalInstruction);
        }
        lane->state = State::kReady;
        has_passed = true;
      }
    }
    return has_passed;
  }

  // Returns whether any thread goes on.
  bool pass_barrier() {
    const Thread first = threads_.front();
    bool has_passed = false;
    for (Thread& other : threads_) {
      const bool waits = other.state == State::kAtBarrier;
      if (other.state != first.state || (waits && other.barrier != first.barrier))
        trap(simErrorIllegalInstruction);
      if (waits) other.state = State::kReady;
      has_passed |= waits;
    }
    return has_passed;
  }

  const Grid* grid_ = nullptr;
  unsigned block_ = 0;
  std::vector<Thread> threads_;
  alignas(16) std::byte shared_[kSharedBytes] = {};
  bool is_shared_spoiled_ = false;

  // Of the warp that is running.
  unsigned first_ = 0;
  unsigned lanes_ = 0;
  unsigned turn_ = 0;
  unsigned running_ = 0;
  WarpTraffic traffic_;

  ucontext_t scheduler_{};
  Fiber* fiber_ = nullptr;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_fibers_;
};

// Multiprocessors are kept for their fibers, and never destroyed: a process may exit during a
// kernel.
void run_blocks(const Grid& grid, unsigned parity) {
  static std::mutex mutex;
  static auto* const idle = new std::list<Multiprocessor*>;
  std::unique_lock<std::mutex> lock(mutex);
  if (idle->empty()) idle->push_back(new Multiprocessor);
  std::list<Multiprocessor*> taken;
  taken.splice(taken.begin(), *idle, idle->begin());
  lock.unlock();
  for (unsigned block = parity; block < grid.blocks; block += 2) taken.front()->run(grid, block);
  lock.lock();
  idle->splice(idle->begin(), taken);
}

Multiprocessor& here() { return *Multiprocessor::current; }

}  // namespace

size_t thread_index() { return size_t{block_index()} * here().grid().threads + index_in_block(); }
size_t thread_count() { return size_t{block_count()} * here().grid().threads; }
unsigned block_count() { return here().grid().blocks; }
unsigned block_index() { return here().block(); }
unsigned index_in_block() { return here().index(); }

void block_barrier(int id) {
  here().thread().barrier = id;
  here().wait_at(State::kAtBarrier);
}

void shuffle(uint32_t* words, size_t count, unsigned lane) {
  if (count > kMaxShuffledWords) std::abort();
  Thread& thread = here().thread();
  thread.source_lane = lane;
  thread.word_count = count;
  thread.received = words;
  std::copy_n(words, count, thread.sent);
  here().wait_at(State::kAtShuffle);
}

std::byte* shared_memory() { return here().shared_memory(); }

size_t reserve_shared(size_t bytes) {
  const size_t offset = reserved_shared_bytes.fetch_add((bytes + 15) / 16 * 16);
  if (offset + bytes > kSharedBytes) std::abort();
  return offset;
}

bool access(Direction direction, bool is_active, const void* address, size_t bytes) {
  if (is_counting()) here().traffic().add(index_in_block(), direction, is_active, address, bytes);
  return is_active && may_access(address, bytes);
}

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads) {
  const Grid grid{thread, blocks, threads, platform().is_rocm ? 64U : 32U};
  std::thread odd_blocks;
  if (blocks > 1) odd_blocks = std::thread(run_blocks, std::cref(grid), 1);
  run_blocks(grid, 0);
  if (odd_blocks.joinable()) odd_blocks.join();
}

}  // namespace sim
