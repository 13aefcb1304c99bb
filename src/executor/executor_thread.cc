#include "executor/executor_thread.h"

namespace sheaf {
namespace {

// Enough to spread the cost of reporting progress, and to fill a merged launch.
constexpr size_t kRoundEntries = 64;

size_t bytes_read(Batch tasks) {
  size_t bytes = 0;
  for (size_t i = 0; i < tasks.size(); ++i) bytes += Volume(tasks[i]).read;
  return bytes;
}

void release_operator(const BoundedQueue::Entry& entry) {
  if (entry.event() != nullptr) return;
  if (const uint32_t op = held_by(entry.tasks[0]).custom_operator) custom::release(op);
}

}  // namespace

// ---- On other threads ----

Status ExecutorThread::start(sheaf_backend_t backend) {
  pause_at_exit_.emplace(static_cast<Pausable*>(this), backend);
  const auto body = [this] {
    const Status status = guarded([this] { return serve(); });
    if (status != SHEAF_OK) failure_.keep(status);
    parked_ = true;
    progressed_.notify();
  };
  return start_thread("sheaf-executor", body, &thread_);
}

ExecutorThread::~ExecutorThread() {
  pause_at_exit_.reset();
  stopping_ = true;
  paused_ = false;
  posted_.notify();
  if (thread_.joinable()) thread_.join();
  // What a failure has left in the queue.
  for (; queue_.peek(dispatched_) != nullptr; ++dispatched_)
    release_operator(queue_.entry(dispatched_));
}

Status ExecutorThread::wait_until_done(Ticket ticket, Duration most) {
  const auto needs_no_sleep = [&] {
    // The thread forgets `wake_at_` only just before it wakes every sleeper, and they all come
    // back.
    for (Ticket earliest = wake_at_; ticket < earliest;) {
      if (wake_at_.compare_exchange_weak(earliest, ticket)) break;
    }
    return queue_.done() >= ticket || failure_.happened() || paused_;
  };
  if (queue_.done() >= ticket) return SHEAF_OK;
  for (Backoff backoff(engine_.pace().spin); queue_.done() < ticket;) {
    SHEAF_TRY(failure_.report());
    resume();
    if (backoff.waited() >= most) return SHEAF_IN_PROGRESS;
    if (backoff.spin() || backoff.waited() >= most) continue;
    progressed_.sleep_unless(needs_no_sleep, most == kForever ? most : most - backoff.waited());
  }
  return SHEAF_OK;
}

Status ExecutorThread::wait_until_started(Ticket ticket) {
  for (Ticket latest = hurry_until_; ticket > latest;) {
    if (hurry_until_.compare_exchange_weak(latest, ticket)) break;
  }
  posted_.notify();
  for (Backoff backoff(kHostSpin); started_ < ticket && !failure_.happened();) {
    resume();
    backoff.spin_or_nap();
  }
  return failure_.report();
}

void ExecutorThread::wait_until_offered(Ticket ticket) {
  for (Backoff backoff(kHostSpin);
       started_ < ticket && !is_stalled_.load(std::memory_order_relaxed) && !failure_.happened();) {
    resume();
    backoff.spin_or_nap();
  }
}

void ExecutorThread::request_pause() {
  paused_ = true;
  posted_.notify();
  progressed_.notify();
}

// A later exit handler, or a thread that is still running, needs its work done after all.
void ExecutorThread::resume() {
  if (paused_ && paused_.exchange(false)) posted_.notify();
}

// ---- On the executor thread ----

Status ExecutorThread::serve() {
  SHEAF_TRY(engine_.attach([this] { park_if_paused(); }));
  const Engine::Pace pace = engine_.pace();
  for (Backoff backoff(pace.spin); !failure_.happened();) {
    park_if_paused();
    bool moved = false;
    SHEAF_TRY(run_round(pace.round_bytes, &moved));
    if (moved || deferred_ || done_ != dispatched_) SHEAF_TRY(report_progress(&moved));
    if (moved) {
      backoff.reset();
    } else if (stopping_ && done_ == queue_.tail()) {
      break;
    } else if (!backoff.spin()) {
      sleep(backoff.nap());
    }
  }
  return SHEAF_OK;
}

Status ExecutorThread::run_round(size_t max_bytes, bool* moved) {
  Round round;
  const Ticket first = dispatched_;
  for (; dispatched_ - first < kRoundEntries; ++dispatched_) {
    BoundedQueue::Entry* entry = queue_.peek(dispatched_);
    if (entry == nullptr) break;
    // What is done already is reported before something long begins.
    if (!deferred_) round.bytes_read += bytes_read(entry->tasks);
    if (dispatched_ != first && round.bytes_read > max_bytes) break;
    const Status status = dispatch(*entry, &round);
    deferred_ = status == SHEAF_IN_PROGRESS;
    SHEAF_TRACED(if (queue_.range(dispatched_) != nullptr) note_deferral(*entry));
    if (deferred_) break;
    SHEAF_TRY(status);
  }
  if (round.tasks != 0) counters_.add_work(round.tasks, round.bytes_written);
  *moved = round.tasks != 0 || dispatched_ != first;
  return SHEAF_OK;
}

Status ExecutorThread::dispatch(BoundedQueue::Entry& entry, Round* round) {
  if (const Event* event = entry.event()) {
    SHEAF_TRY(engine_.wait_event(*event, dispatched_ + 1, may_defer()));
  } else {
    SHEAF_TRACED(trace::Range running; if (const trace::Handover* wait = queue_.range(dispatched_))
                     begin_run(*wait, &running));
    SHEAF_TRY(run_tasks(entry.tasks, round));
    release_operator(entry);
  }
  // A needless write would take the entry's cache line from the posters.
  if (entry.owned != nullptr) entry.owned.reset();
  return SHEAF_OK;
}

#ifndef SHEAF_NO_TRACING
// Work that the engine has deferred is offered again and again, and gets one range for its first
// try.
void ExecutorThread::begin_run(const trace::Handover& wait, trace::Range* running) const {
  if (deferred_) return trace::resume(wait.label);
  trace::adopt(wait);
  running->begin(trace::Stage::kRun, wait.label);
}

// Until the engine takes deferred work, that counts as queued again.
void ExecutorThread::note_deferral(const BoundedQueue::Entry& entry) {
  if (entry.event() != nullptr || deferred_ == deferral_.has_value()) return;
  if (deferred_) return trace::hand_over(&deferral_.emplace());
  trace::adopt(*deferral_);
  deferral_.reset();
}
#endif

// Goes on from where the engine last deferred.
Status ExecutorThread::run_tasks(Batch tasks, Round* round) {
  for (; tasks_dispatched_ < tasks.size(); ++tasks_dispatched_) {
    park_if_paused();
    const Task& task = tasks[tasks_dispatched_];
    const bool is_last = tasks_dispatched_ + 1 == tasks.size();
    SHEAF_TRY(engine_.run(task, is_last ? dispatched_ + 1 : dispatched_, may_defer()));
    round->tasks += 1;
    round->bytes_written += Volume(task).written;
  }
  tasks_dispatched_ = 0;
  return SHEAF_OK;
}

Status ExecutorThread::report_progress(bool* moved) {
  Ticket done = 0;
  SHEAF_TRY(engine_.poll(&done));
  is_stalled_.store(deferred_, std::memory_order_relaxed);
  started_.store(dispatched_, std::memory_order_release);  // nobody sleeps on `started_`
  if (done == done_) return SHEAF_OK;
  *moved = true;
  done_ = done;
  queue_.set_done(done);
  if (done >= wake_at_) {
    wake_at_ = kNobody;
    progressed_.notify();
  }
  return SHEAF_OK;
}

// Unfinished work is polled for. So is an entry that is claimed but not yet published.
void ExecutorThread::sleep(Duration nap) {
  const Ticket tail = queue_.tail();
  const bool is_idle = done_ == tail;
  const auto has_news = [&] {
    return queue_.tail() != tail || paused_ ||
           (is_idle ? stopping_.load() : !deferred_ && queue_.peek(dispatched_) != nullptr);
  };
  posted_.sleep_unless(has_news, is_idle ? kForever : nap);
}

void ExecutorThread::park() {
  parked_ = true;
  posted_.wait_until([this] { return !paused_; });
  parked_ = false;
}

}  // namespace sheaf
