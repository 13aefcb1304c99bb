// The host's side of the resident kernel: it fills the rings, and launches the kernel on demand.
//
// Tasks that are in the rings at the same time either are independent or share one ring.
// Not thread-safe. The caller has made the device current.
#pragma once

#include "core/engine.h"
#include "gpu/footprint.h"
#include "gpu/mapped.h"
#include "gpu/team_kernels.h"

namespace sheaf::gpu {

class Resident {
 public:
  explicit Resident(const LaunchSite& site) : site_(site) {}

  // Until this succeeds, and on a device that forbids a resident kernel, no task suits.
  Status start(const EngineOptions& options);

  bool suits(const Task& task) const;
  // Gives SHEAF_IN_PROGRESS if earlier tasks are in its way.
  Status post(const Task& task, Ticket reached);

  // Collects what is finished, and brings the kernel back if it left with work unfinished.
  Status poll();
  Ticket done() const { return done_; }
  bool is_idle() const { return oldest_ == newest_; }

  // What is put on the stream after this follows all tasks posted so far, and waits no longer.
  Status make_way();
  // Tells the kernel to leave once it has done what it owes.
  void dismiss();

 private:
  // A task in the rings of `blocks` blocks, from `first_block` on and round the end.
  struct Flight {
    Footprint footprint;
    Ticket reached;
    unsigned first_block;
    unsigned blocks;
  };

  bool place(Flight* flight) const;
  Status launch();
  bool is_finished(const Flight& flight) const;
  bool has_left_work() const;
  Status check_stream();
  void send_command(unsigned block);
  SHEAF_TRACED(void keep_label(const Task& task); void trace_oldest() const;)

  Flight& flight_at(uint32_t position) { return flights_[position % Ring::kSlots]; }
  const Flight& flight_at(uint32_t position) const { return flights_[position % Ring::kSlots]; }
  unsigned block_of(const Flight& flight, unsigned part) const {
    return (flight.first_block + part) % blocks_;
  }

  const LaunchSite site_;
  MappedBlock memory_;
  unsigned blocks_ = 0;
  ResidentLaunch launch_{};  // as the next launch gets it: `owed` is the count posted to each ring
  bool is_serving_ = false;  // a launch of this epoch is on the stream
  bool all_owed_ = true;     // every task posted is owed by some launch
  bool has_launched_ = false;

  // No more than a ring has slots, so no ring can overflow.
  Flight flights_[Ring::kSlots]{};
  uint32_t oldest_ = 0;
  uint32_t newest_ = 0;
  uint32_t collected_[ResidentLaunch::kMostBlocks]{};  // of each ring, by the flights that are gone
  Ticket done_ = 0;
  Clock::time_point next_check_;
  SHEAF_TRACED(trace::Label labels_[Ring::kSlots]{}; uint64_t kilohertz_ = 1;)
};

}  // namespace sheaf::gpu
