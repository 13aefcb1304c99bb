#include "gpu/resident.h"

#include <utility>

#include "gpu/host_services.h"

namespace sheaf::gpu {
namespace {

constexpr Duration kCheckInterval = std::chrono::microseconds(50);

// Just short of where the counts wrap, so that every run tries that and not one in billions.
constexpr uint32_t kFirstCount = UINT32_MAX - 20;

bool stays_fresh(const Task& task) {
  return vendor::stays_fresh(task.fold.dst, task.fold.bytes) &&
         with_sources(task, [&](const auto& sources) {
           for (size_t j = 0; j < task.fold.n_sources; ++j) {
             if (!vendor::stays_fresh(source(sources, j), task.fold.bytes)) return false;
           }
           return true;
         });
}

}  // namespace

Status Resident::start(const EngineOptions& options) {
  int forbidden = 0;
  int kilohertz = 0;
  SHEAF_TRY(
      check(vendor::forbids_resident_kernel(&forbidden, options.device), "DeviceGetAttribute"));
  SHEAF_TRY(SHEAF_RUNTIME(DeviceGetAttribute, &kilohertz, vendor::kClockKilohertz, options.device));
  if (forbidden != 0) return SHEAF_OK;

  const unsigned wanted =
      options.workers != 0 ? options.workers : std::max(site_.multiprocessors / 16, 2U);
  const unsigned blocks =
      wanted < ResidentLaunch::kMostBlocks ? wanted : ResidentLaunch::kMostBlocks;
  SHEAF_TRY(memory_.take(blocks * sizeof(Ring)));
  blocks_ = blocks;

  const auto ticks = [&](Duration time) { return time.count() * kilohertz / 1'000'000; };
  launch_.rings = static_cast<Ring*>(memory_.get());
  launch_.idle_ticks = ticks(options.resident_idle);
  launch_.lifetime_ticks = ticks(options.resident_lifetime);
  SHEAF_TRACED(launch_.times_records = options.is_traced; kilohertz_ = std::max(kilohertz, 1));
  launch_.epoch = oldest_ = newest_ = kFirstCount;
  for (unsigned block = 0; block < blocks_; ++block) {
    Ring& ring = launch_.rings[block];
    ring.done = ring.left = launch_.owed[block] = collected_[block] = kFirstCount;
  }
  return SHEAF_OK;
}

bool Resident::suits(const Task& task) const {
  const size_t blocks = std::min<size_t>(Record::blocks_for(task), blocks_);
  return Record::can_hold(task) &&
         task.fold.bytes <= blocks * kernel::kMostBytesPerResidentBlock / task.fold.n_sources &&
         stays_fresh(task);
}

Status Resident::post(const Task& task, Ticket reached) {
  const auto blocks = static_cast<unsigned>(std::min<size_t>(Record::blocks_for(task), blocks_));
  Flight flight{Footprint(task), reached, 0, blocks};
  if (newest_ - oldest_ == Ring::kSlots || !place(&flight)) return SHEAF_IN_PROGRESS;

  for (unsigned part = 0; part < blocks; ++part) {
    const unsigned block = block_of(flight, part);
    Record& slot = launch_.rings[block].slots[launch_.owed[block]++ % Ring::kSlots];
    slot.set(task, static_cast<int>(block) - static_cast<int>(part), blocks);
    send_command(block);
  }
  if (is_idle()) next_check_ = Clock::now() + kCheckInterval;
  SHEAF_TRACED(if (launch_.times_records) keep_label(task));
  flight_at(newest_++) = flight;
  all_owed_ = false;
  site_.counters->resident_tasks.add();
  return SHEAF_OK;
}

// A task that depends on others goes behind them in their ring, and any other to the next blocks.
bool Resident::place(Flight* flight) const {
  bool follows = false;
  for (uint32_t position = oldest_; position != newest_; ++position) {
    const Flight& other = flight_at(position);
    if (!flight->footprint.conflicts_with(other.footprint)) continue;
    if (flight->blocks > 1 || other.blocks > 1) return false;
    if (follows && flight->first_block != other.first_block) return false;
    flight->first_block = other.first_block;
    follows = true;
  }
  if (!follows && !is_idle()) {
    const Flight& last = flight_at(newest_ - 1);
    flight->first_block = block_of(last, last.blocks);
  }
  return true;
}

Status Resident::poll() {
  for (; !is_idle() && is_finished(flight_at(oldest_)); ++oldest_) {
    const Flight& flight = flight_at(oldest_);
    SHEAF_TRACED(if (launch_.times_records) trace_oldest());
    for (unsigned part = 0; part < flight.blocks; ++part) ++collected_[block_of(flight, part)];
    done_ = flight.reached;
  }
  all_owed_ |= is_idle();
  if (is_idle()) return SHEAF_OK;
  if (!all_owed_ && (!is_serving_ || has_left_work())) return launch();
  return check_stream();
}

#ifndef SHEAF_NO_TRACING
// The current label may be that of a whole batch.
void Resident::keep_label(const Task& task) {
  trace::Label& label = labels_[newest_ % Ring::kSlots] = host_services().current_label();
  label.count = task.fold.bytes / (label.bytes / label.count);
  label.bytes = task.fold.bytes;
  label.tasks = 1;
}

// A task takes as long as its slowest block.
void Resident::trace_oldest() const {
  const Flight& flight = flight_at(oldest_);
  uint64_t ticks = 0;
  for (unsigned part = 0; part < flight.blocks; ++part) {
    const unsigned block = block_of(flight, part);
    ticks = std::max(ticks, launch_.rings[block].ticks[collected_[block] % Ring::kSlots]);
  }
  host_services().record_resident(labels_[oldest_ % Ring::kSlots],
                                  Duration(ticks * 1'000'000 / kilohertz_));
}
#endif

bool Resident::is_finished(const Flight& flight) const {
  for (unsigned part = 0; part < flight.blocks; ++part) {
    const unsigned block = block_of(flight, part);
    const auto done = static_cast<uint32_t>(load_acquire(launch_.rings[block].done));
    if (done == collected_[block]) return false;
  }
  return true;
}

// `left` is read first, so that `done` is the block's last word.
bool Resident::has_left_work() const {
  for (unsigned block = 0; block < blocks_; ++block) {
    const Ring& ring = launch_.rings[block];
    if (load_acquire(ring.left) == launch_.epoch &&
        load_acquire(ring.done) != launch_.owed[block]) {
      return true;
    }
  }
  return false;
}

// Memory alone would never show a fault, and a runtime may hold a launch back until it is asked.
Status Resident::check_stream() {
  const Clock::time_point now = Clock::now();
  if (now < next_check_) return SHEAF_OK;
  next_check_ = now + kCheckInterval;
  const Error state = SHEAF_GPU(StreamQuery)(site_.stream);
  // ROCm 5.7 and 6.0 give no answer during any capture, even in relaxed mode.
  if (state == SHEAF_GPU(ErrorNotReady) || is_due_to_capture(state)) return SHEAF_OK;
  return check(state, "StreamQuery");
}

// The launch before leaves, and the stream keeps this one behind it.
Status Resident::launch() {
  ++launch_.epoch;
  for (unsigned block = 0; block < blocks_; ++block) send_command(block);
  is_serving_ = all_owed_ = true;
  SHEAF_TRY(launch_resident(site_, blocks_, launch_));
  if (std::exchange(has_launched_, true)) site_.counters->relaunches.add();
  return SHEAF_OK;
}

Status Resident::make_way() {
  if (!all_owed_) SHEAF_TRY(launch());
  dismiss();
  return SHEAF_OK;
}

void Resident::dismiss() {
  if (!std::exchange(is_serving_, false)) return;
  ++launch_.epoch;
  for (unsigned block = 0; block < blocks_; ++block) send_command(block);
}

void Resident::send_command(unsigned block) {
  store_release(launch_.rings[block].command,
                Ring::command_for(launch_.epoch, launch_.owed[block]));
}

}  // namespace sheaf::gpu
