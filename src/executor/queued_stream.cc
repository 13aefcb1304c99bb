#include "executor/queued_stream.h"

#include "executor/executor_thread.h"

namespace sheaf {
namespace {

constexpr size_t kDefaultDepth = 1024;

class QueuedStream final : public Stream {
 public:
  QueuedStream(const sheaf_executor_params_t& params, std::unique_ptr<Engine> engine,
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

  Status reduce(const Fold& fold, const Listed& sources) override {
    const Task task = make_task(fold, sources);
    return post({&task, 1});
  }
  Status reduce(const Fold& fold, const Strided& sources) override {
    const Task task = make_task(fold, sources);
    return post({&task, 1});
  }
  Status reduce(Tasks batch) override { return post(batch); }

  Status code(const Coding& task) override {
    uint64_t position = 0;
    SHEAF_TRY(claim(&position));
    queue_.entry(position).coding.reset(new (queue_.room(position, sizeof(OwnedCoding)))
                                            OwnedCoding(task));
    publish_work(position);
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

  Status follow(std::unique_ptr<Event> event) override {
    uint64_t position = 0;
    SHEAF_TRY(claim(&position));
    const bool is_perishable = event->is_perishable();
    queue_.entry(position).event = std::move(event);
    publish(position);
    if (is_perishable) thread_.wait_until_offered(position + 1);
    return SHEAF_OK;
  }

  // A stream that waited on the executor thread could deadlock with it inside the driver, so the
  // stream waits only on work that the device already has.
  Status hold_stream(Ticket ticket, void* native_stream) override {
    if (ticket > queue_.tail()) return refuse_ticket(ticket);
    SHEAF_TRY(thread_.wait_until_started(ticket));
    return engine_->hold_stream(ticket, native_stream);
  }

  Status allocate(size_t bytes, void** memory) override {
    return engine_->side_stream().allocate(bytes, memory);
  }

  // Frees after a failure too, which the executor then reports.
  Status release(void* memory) override {
    sync();
    return engine_->side_stream().release(memory);
  }

  Status copy(void* dst, const void* src, size_t bytes) override {
    SHEAF_TRY(sync());
    return engine_->side_stream().copy(dst, src, bytes);
  }

 private:
  [[gnu::always_inline]] Status post(Tasks tasks) {
    // Nothing may fail between a claim and its publication.
    const size_t bytes = copied_size(tasks);
    std::unique_ptr<std::byte[]> spill(bytes > Queue::kRoomBytes ? new std::byte[bytes] : nullptr);
    uint64_t position = 0;
    SHEAF_TRY(claim(&position));
    Queue::Entry& entry = queue_.entry(position);
    entry.tasks = copy_tasks(tasks, spill != nullptr ? spill.get() : queue_.room(position, bytes));
    if (spill != nullptr) entry.spill = std::move(spill);
    if (custom::is_custom(tasks.first->fold)) custom::retain(tasks.first->fold.reduction);
    publish_work(position);
    return SHEAF_OK;
  }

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

  void publish_work(uint64_t position) {
    SHEAF_TRACED(if (trace::Handover* range = queue_.range(position)) trace::hand_over(range));
    publish(position);
  }

  void publish(uint64_t position) {
    queue_.publish(position);
    thread_.notify_posted();
  }

  const std::unique_ptr<Engine> engine_;
  Counters& counters_;
  const bool may_wait_;
  Queue queue_;
  ExecutorThread thread_;  // last, so that it stops first
};

}  // namespace

Status open_queued_stream(const sheaf_executor_params_t& params, std::unique_ptr<Engine> engine,
                          Counters& counters, Failure& failure, std::unique_ptr<Stream>* stream) {
  auto opened = std::make_unique<QueuedStream>(params, std::move(engine), counters, failure);
  SHEAF_TRY(opened->start(params.backend));
  *stream = std::move(opened);
  return SHEAF_OK;
}

}  // namespace sheaf
