// The thread that takes entries from a queue, feeds them to an engine, and reports their progress.
//
// A ticket is a position in the queue. Atomics here are seq_cst, as Signal asks.
#pragma once

#include <optional>

#include "core/backend.h"
#include "core/threads.h"
#include "executor/bounded_queue.h"
#include "executor/failure.h"
#include "executor/process.h"

namespace sheaf {

class ExecutorThread final : Pausable {
 public:
  ExecutorThread(BoundedQueue& queue, Engine& engine, Counters& counters, Failure& failure)
      : queue_(queue), engine_(engine), counters_(counters), failure_(failure) {}
  ExecutorThread(const ExecutorThread&) = delete;
  ExecutorThread& operator=(const ExecutorThread&) = delete;
  // Finishes what was posted, unless the executor has failed.
  ~ExecutorThread();

  Status start(sheaf_backend_t backend);

  // Call after each claim in the queue.
  void notify_posted() { posted_.notify(); }

  // Gives SHEAF_IN_PROGRESS once the time is up. The ticket is not beyond the queue's tail.
  Status wait_until_done(Ticket ticket, Duration most);
  // Waits only until the engine has started the ticket's work, and never for the device.
  Status wait_until_started(Ticket ticket);
  // Like `wait_until_started`, but it also returns if the engine has no room.
  void wait_until_offered(Ticket ticket);

 private:
  static constexpr Ticket kNobody = UINT64_MAX;

  struct Round {
    size_t tasks = 0;
    size_t bytes_read = 0;
    size_t bytes_written = 0;
  };

  void request_pause() override;
  bool is_pausing() const override { return paused_ && !parked_; }
  void resume();

  Status serve();
  Status run_round(size_t max_bytes, bool* moved);
  bool may_defer() const { return dispatched_ >= hurry_until_; }
  Status dispatch(BoundedQueue::Entry& entry, Round* round);
  SHEAF_TRACED(void begin_run(const trace::Handover& wait, trace::Range* running) const;
               void note_deferral(const BoundedQueue::Entry& entry);)
  Status run_tasks(Batch tasks, Round* round);
  Status report_progress(bool* moved);
  void sleep(Duration nap);
  void park_if_paused() {
    if (paused_) park();
  }
  void park();

  BoundedQueue& queue_;
  Engine& engine_;
  Counters& counters_;
  Failure& failure_;
  std::thread thread_;
  std::optional<PauseAtExit> pause_at_exit_;

  // Seldom written, so that the thread and the posters each keep a copy of the line.
  Signal posted_;
  Signal progressed_;
  std::atomic<Ticket> wake_at_{kNobody};  // the earliest ticket that a sleeper waits for
  std::atomic<Ticket> hurry_until_{0};    // the latest that `wait_until_started` has asked for
  std::atomic<bool> stopping_{false};
  std::atomic<bool> paused_{false};
  std::atomic<bool> parked_{false};

  // Written by the thread alone.
  alignas(kFalseSharingBytes) std::atomic<Ticket> started_{0};
  std::atomic<bool> is_stalled_{false};  // `deferred_` as of `started_`; a hint that orders nothing
  Ticket dispatched_ = 0;
  Ticket done_ = 0;
  size_t tasks_dispatched_ = 0;  // of the entry at `dispatched_`
  bool deferred_ = false;        // the engine has no room for the next of them
  SHEAF_TRACED(std::optional<trace::Handover> deferral_;)
};

}  // namespace sheaf
