#include "gpu/engine/persistent.h"

#include <utility>

#include "core/settings.h"
#include "gpu/runtime/module.h"

namespace sheaf::gpu {
namespace {

constexpr uint64_t kMaxSettingUs = 10'000'000;
constexpr Duration kCheckInterval = std::chrono::microseconds(50);

// The counts start just short of where they wrap, so that every run tests the wrap.
constexpr uint32_t kFirstCount = UINT32_MAX - 20;

}  // namespace

Status PersistentKernel::start(const EngineOptions& options) {
  uint64_t idle_us = 1000;
  uint64_t lifetime_us = 20'000;
  SHEAF_TRY(read_number("SHEAF_RESIDENT_IDLE_US", 1, kMaxSettingUs, &idle_us));
  SHEAF_TRY(read_number("SHEAF_RESIDENT_LIFETIME_US", 1, kMaxSettingUs, &lifetime_us));
  int forbidden = 0;
  int kilohertz = 0;
  SHEAF_TRY(
      check(vendor::forbids_persistent_kernel(&forbidden, options.device), "DeviceGetAttribute"));
  SHEAF_TRY(SHEAF_RUNTIME(DeviceGetAttribute, &kilohertz, vendor::kClockKilohertz, options.device));
  if (forbidden != 0) return SHEAF_OK;
  SHEAF_TRY(coherence_.start(options.device));

  const unsigned wanted =
      options.workers != 0 ? options.workers : std::max(site_.multiprocessors / 16, 2U);
  const unsigned blocks =
      wanted < PersistentLaunch::kMaxBlocks ? wanted : PersistentLaunch::kMaxBlocks;
  SHEAF_TRY(memory_.allocate(blocks * sizeof(Ring)));
  blocks_ = blocks;

  launch_.rings = static_cast<Ring*>(memory_.get());
  launch_.idle_ticks = idle_us * kilohertz / 1000;
  launch_.lifetime_ticks = lifetime_us * kilohertz / 1000;
  SHEAF_TRACED(SHEAF_TRY(host_services().start_tracing(&launch_.times_records));
               kilohertz_ = std::max(kilohertz, 1));
  launch_.epoch = oldest_ = newest_ = kFirstCount;
  for (unsigned block = 0; block < blocks_; ++block) {
    Ring& ring = launch_.rings[block];
    ring.done = ring.left = launch_.posted[block] = collected_[block] = kFirstCount;
  }
  return SHEAF_OK;
}

bool PersistentKernel::admit(const ReduceTask& task) const {
  const size_t blocks = std::min<size_t>(Record::blocks_for(task), blocks_);
  return Volume(task).read <= blocks * kernel::kMaxBytesPerPersistentBlock &&
         coherence_.make_visible(task);
}

Status PersistentKernel::post(const ReduceTask& task, Ticket reached) {
  const auto blocks = static_cast<unsigned>(std::min<size_t>(Record::blocks_for(task), blocks_));
  PostedTask posted{Footprint(task), reached, 0, blocks};
  if (newest_ - oldest_ == Ring::kSlots || !place(&posted)) return SHEAF_IN_PROGRESS;

  for (unsigned part = 0; part < blocks; ++part) {
    const unsigned block = block_of(posted, part);
    Record& slot = launch_.rings[block].slots[launch_.posted[block]++ % Ring::kSlots];
    slot.set(task, static_cast<int>(block) - static_cast<int>(part), blocks);
    send_command(block);
  }
  if (is_idle()) next_check_ = Clock::now() + kCheckInterval;
  SHEAF_TRACED(if (launch_.times_records) keep_label(task));
  posted_at(newest_++) = posted;
  is_all_launched_ = false;
  site_.counters->persistent_tasks.add();
  return SHEAF_OK;
}

// A task that depends on others goes behind them in their ring, and any other to the next blocks.
bool PersistentKernel::place(PostedTask* posted) const {
  bool follows = false;
  for (uint32_t position = oldest_; position != newest_; ++position) {
    const PostedTask& other = posted_at(position);
    if (!posted->footprint.conflicts_with(other.footprint)) continue;
    if (posted->blocks > 1 || other.blocks > 1) return false;
    if (follows && posted->first_block != other.first_block) return false;
    posted->first_block = other.first_block;
    follows = true;
  }
  if (!follows && !is_idle()) {
    const PostedTask& last = posted_at(newest_ - 1);
    posted->first_block = block_of(last, last.blocks);
  }
  return true;
}

Status PersistentKernel::poll() {
  for (; !is_idle() && is_finished(posted_at(oldest_)); ++oldest_) {
    const PostedTask& posted = posted_at(oldest_);
    SHEAF_TRACED(if (launch_.times_records) trace_oldest());
    for (unsigned part = 0; part < posted.blocks; ++part) ++collected_[block_of(posted, part)];
    done_ = posted.reached;
  }
  is_all_launched_ |= is_idle();
  if (is_idle()) return SHEAF_OK;
  if (!is_all_launched_ && (!is_serving_ || has_left_work())) return launch();
  return check_stream();
}

#ifndef SHEAF_NO_TRACING
// The current label may be that of a whole batch.
void PersistentKernel::keep_label(const ReduceTask& task) {
  trace::Label& label = labels_[newest_ % Ring::kSlots] = host_services().current_label();
  label.count = task.fold.bytes / (label.bytes / label.count);
  label.bytes = task.fold.bytes;
  label.tasks = 1;
}

// A task takes as long as its slowest block.
void PersistentKernel::trace_oldest() const {
  const PostedTask& posted = posted_at(oldest_);
  uint64_t ticks = 0;
  for (unsigned part = 0; part < posted.blocks; ++part) {
    const unsigned block = block_of(posted, part);
    ticks = std::max(ticks, launch_.rings[block].ticks[collected_[block] % Ring::kSlots]);
  }
  host_services().record_persistent(labels_[oldest_ % Ring::kSlots],
                                    Duration(ticks * 1'000'000 / kilohertz_));
}
#endif

bool PersistentKernel::is_finished(const PostedTask& posted) const {
  for (unsigned part = 0; part < posted.blocks; ++part) {
    const unsigned block = block_of(posted, part);
    const auto done = static_cast<uint32_t>(load_acquire(launch_.rings[block].done));
    if (done == collected_[block]) return false;
  }
  return true;
}

// `left` is read first, so that `done` is the block's last word.
bool PersistentKernel::has_left_work() const {
  for (unsigned block = 0; block < blocks_; ++block) {
    const Ring& ring = launch_.rings[block];
    if (load_acquire(ring.left) == launch_.epoch &&
        load_acquire(ring.done) != launch_.posted[block]) {
      return true;
    }
  }
  return false;
}

// Memory alone would never show a fault, and a runtime may hold a launch back until it is asked.
Status PersistentKernel::check_stream() {
  const Clock::time_point now = Clock::now();
  if (now < next_check_) return SHEAF_OK;
  next_check_ = now + kCheckInterval;
  const Error state = SHEAF_GPU(StreamQuery)(site_.stream);
  // ROCm 5.7 and 6.0 give no answer during any capture, even in relaxed mode.
  if (state == SHEAF_GPU(ErrorNotReady) || is_due_to_capture(state)) return SHEAF_OK;
  return check(state, "StreamQuery");
}

// The new epoch makes the previous launch leave, and the stream keeps this one behind it.
Status PersistentKernel::launch() {
  ++launch_.epoch;
  for (unsigned block = 0; block < blocks_; ++block) send_command(block);
  is_serving_ = is_all_launched_ = true;
  SHEAF_TRY(launch_persistent(site_, blocks_, launch_));
  if (std::exchange(has_launched_, true)) site_.counters->relaunches.add();
  return SHEAF_OK;
}

Status PersistentKernel::make_way() {
  if (!is_all_launched_) SHEAF_TRY(launch());
  dismiss();
  return SHEAF_OK;
}

void PersistentKernel::dismiss() {
  if (!std::exchange(is_serving_, false)) return;
  ++launch_.epoch;
  for (unsigned block = 0; block < blocks_; ++block) send_command(block);
}

void PersistentKernel::send_command(unsigned block) {
  store_release(launch_.rings[block].command,
                Ring::command_for(launch_.epoch, launch_.posted[block]));
}

}  // namespace sheaf::gpu
