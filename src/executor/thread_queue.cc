#include "executor/thread_queue.h"

#include <utility>

#include "erasure/plan.h"
#include "executor/executor_thread.h"

namespace sheaf {
namespace {

constexpr size_t kDefaultDepth = 1024;

// Heap memory for tasks that are too large for an entry's room. `*owned` comes to hold it too.
[[gnu::noinline]] void* spill(size_t bytes, std::shared_ptr<const void>* owned) {
  struct Spill {
    std::shared_ptr<const void> earlier;
    std::unique_ptr<std::byte[]> storage;
  };
  const auto made = std::make_shared<Spill>();
  made->storage.reset(new std::byte[bytes]);
  made->earlier = std::exchange(*owned, made);
  return made->storage.get();
}

class ThreadQueue final : public WorkQueue {
 public:
  ThreadQueue(const sheaf_executor_params_t& params, std::unique_ptr<Engine> engine,
              Counters& counters, Failure& failure)
      : engine_(std::move(engine)),
        counters_(counters),
        may_wait_((params.flags & SHEAF_NONBLOCKING) == 0),
        queue_(params.queue_depth != 0 ? params.queue_depth : kDefaultDepth),
        thread_(queue_, *engine_, counters, failure) {}

  Status start(sheaf_backend_t backend) {
    SHEAF_TRACED(if (trace::may_be_on()) queue_.keep_ranges());
    return thread_.start(backend);
  }

  [[gnu::flatten]] Status post(Batch tasks) override {
    // Nothing may fail between a claim and its publication.
    const Held held = held_by(tasks[0]);
    std::shared_ptr<const void> owned =
        held.plan != nullptr ? held.plan->shared_from_this() : nullptr;
    const size_t bytes = tasks.stored_bytes();
    void* storage = bytes > BoundedQueue::kStorageBytes ? spill(bytes, &owned) : nullptr;
    uint64_t position = 0;
    SHEAF_TRY(claim(&position));
    BoundedQueue::Entry& entry = queue_.entry(position);
    entry.tasks = tasks.store(storage != nullptr ? storage : queue_.storage(position, bytes));
    if (owned != nullptr) entry.owned = std::move(owned);
    if (held.custom_operator != 0) custom::retain(held.custom_operator);
    SHEAF_TRACED(if (trace::Handover* range = queue_.range(position)) trace::hand_over(range));
    publish(position);
    return SHEAF_OK;
  }

  Status mark(Ticket* ticket) override {
    *ticket = queue_.tail();
    return SHEAF_OK;
  }

  Status wait(Ticket ticket, Duration most) override {
    if (ticket > queue_.tail()) return refuse_ticket(ticket);
    return thread_.wait_until_done(ticket, most);
  }

  Status sync() override { return thread_.wait_until_done(queue_.tail(), kForever); }

  Status wait_event(std::unique_ptr<Event> event) override {
    const bool is_temporary = event->is_temporary();
    BoundedQueue::Entry entry{{}, std::shared_ptr<const Event>(std::move(event))};
    uint64_t position = 0;
    SHEAF_TRY(claim(&position));
    queue_.entry(position) = std::move(entry);
    publish(position);
    if (is_temporary) thread_.wait_until_offered(position + 1);
    return SHEAF_OK;
  }

  // A stream that waited on the executor thread could deadlock with it inside the driver, so the
  // stream waits only on work that the device already has.
  Status stream_wait_ticket(Ticket ticket, void* native_stream) override {
    if (ticket > queue_.tail()) return refuse_ticket(ticket);
    SHEAF_TRY(thread_.wait_until_started(ticket));
    return engine_->stream_wait_ticket(ticket, native_stream);
  }

  Status allocate(size_t bytes, void** memory) override {
    return engine_->memory_queue().allocate(bytes, memory);
  }

  // Frees after a failure too, which the executor then reports.
  Status release(void* memory) override {
    sync();
    return engine_->memory_queue().release(memory);
  }

  Status copy(void* dst, const void* src, size_t bytes) override {
    SHEAF_TRY(sync());
    return engine_->memory_queue().copy(dst, src, bytes);
  }

 private:
  Status claim(uint64_t* position) {
    return queue_.try_claim(position) ? SHEAF_OK : claim_from_full_queue(position);
  }

  [[gnu::noinline]] Status claim_from_full_queue(uint64_t* position) {
    counters_.queue_waits.add();
    do {
      const Ticket oldest = queue_.tail() - queue_.depth() + 1;
      const Status status = thread_.wait_until_done(oldest, may_wait_ ? kForever : Duration{0});
      if (status == SHEAF_IN_PROGRESS) {
        return fail(SHEAF_ERR_BUSY, "the queue is full, with queue_depth %zu; nothing was posted",
                    queue_.depth());
      }
      SHEAF_TRY(status);
    } while (!queue_.try_claim(position));
    return SHEAF_OK;
  }

  void publish(uint64_t position) {
    queue_.publish(position);
    thread_.notify_posted();
  }

  const std::unique_ptr<Engine> engine_;
  Counters& counters_;
  const bool may_wait_;
  BoundedQueue queue_;
  ExecutorThread thread_;  // last, so that it stops first
};

}  // namespace

Status open_thread_queue(const sheaf_executor_params_t& params, std::unique_ptr<Engine> engine,
                         Counters& counters, Failure& failure, std::unique_ptr<WorkQueue>* queue) {
  auto opened = std::make_unique<ThreadQueue>(params, std::move(engine), counters, failure);
  SHEAF_TRY(opened->start(params.backend));
  *queue = std::move(opened);
  return SHEAF_OK;
}

}  // namespace sheaf
