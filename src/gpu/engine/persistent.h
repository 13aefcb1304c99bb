// The host's side of the persistent kernel: it fills the rings, and launches the kernel on demand.
//
// Tasks that are in the rings at the same time either are independent or share one ring.
// Not thread-safe. The caller has made the device current.
#pragma once

#include "core/engine.h"
#include "gpu/engine/coherence.h"
#include "gpu/engine/footprint.h"
#include "gpu/kernels/dispatch_kernels.h"
#include "gpu/runtime/mapped.h"
#include "trace/trace.h"

namespace sheaf::gpu {

class PersistentKernel {
 public:
  explicit PersistentKernel(const LaunchSite& site) : site_(site) {}

  // Until this succeeds, and on a device that forbids a persistent kernel, no task is admitted.
  Status start(const EngineOptions& options);

  // Whether the task, which a Record can hold, may be posted now.
  bool admit(const ReduceTask& task) const;
  // Gives SHEAF_IN_PROGRESS if earlier tasks are in its way.
  Status post(const ReduceTask& task, Ticket reached);

  // Collects what is finished, and brings the kernel back if it left with work unfinished.
  Status poll();
  Ticket done() const { return done_; }
  bool is_idle() const { return oldest_ == newest_; }

  // What is put on the stream after this follows all tasks posted so far, and waits no longer.
  Status make_way();
  // Tells the kernel to leave once it has run what was posted before its launch.
  void dismiss();

 private:
  // A task in the rings of `blocks` blocks, from `first_block` on and round the end.
  struct PostedTask {
    Footprint footprint;
    Ticket reached;
    unsigned first_block;
    unsigned blocks;
  };

  bool place(PostedTask* posted) const;
  Status launch();
  bool is_finished(const PostedTask& posted) const;
  bool has_left_work() const;
  Status check_stream();
  void send_command(unsigned block);
  SHEAF_TRACED(void keep_label(const ReduceTask& task); void trace_oldest() const;)

  PostedTask& posted_at(uint32_t position) { return posted_[position % Ring::kSlots]; }
  const PostedTask& posted_at(uint32_t position) const { return posted_[position % Ring::kSlots]; }
  unsigned block_of(const PostedTask& posted, unsigned part) const {
    return (posted.first_block + part) % blocks_;
  }

  const LaunchSite site_;
  Coherence coherence_;
  MappedBlock memory_;
  unsigned blocks_ = 0;
  PersistentLaunch
      launch_{};  // as the next launch gets it: `posted` is the count posted to each ring
  bool is_serving_ = false;      // a launch of this epoch is on the stream
  bool is_all_launched_ = true;  // some launch is bound to run every task posted
  bool has_launched_ = false;

  // No more than a ring has slots, so no ring can overflow.
  PostedTask posted_[Ring::kSlots]{};
  uint32_t oldest_ = 0;
  uint32_t newest_ = 0;
  uint32_t collected_[PersistentLaunch::kMaxBlocks]{};  // of each ring, by the tasks that have
                                                        // been collected
  Ticket done_ = 0;
  Clock::time_point next_check_;
  SHEAF_TRACED(trace::Label labels_[Ring::kSlots]{}; uint64_t kilohertz_ = 1;)
};

}  // namespace sheaf::gpu
