// Every atomic here is seq_cst, as Signal asks. `unclaimed_` carries a job to the workers, and
// `unfinished_` carries their results back.
#include "cpu/runtime/workers.h"

namespace sheaf::cpu {

Workers::~Workers() {
  stopping_ = true;
  has_work_.notify();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

Status Workers::start(unsigned count) {
  threads_.resize(count);
  for (std::thread& thread : threads_) {
    SHEAF_TRY(start_thread(
        "sheaf-worker", [this] { serve(); }, &thread));
  }
  return SHEAF_OK;
}

void Workers::lead(size_t pieces, const void* job, Call call) {
  job_ = job;
  call_ = call;
  pieces_ = pieces;
  unfinished_ = pieces;
  unclaimed_ = pieces;
  has_work_.notify();
  run_pieces();
  finished_.wait_until([this] { return unfinished_ == 0; });
}

void Workers::serve() {
  while (!stopping_) {
    run_pieces();
    has_work_.wait_until([this] { return unclaimed_ != 0 || stopping_; });
  }
}

void Workers::run_pieces() {
  for (size_t left = unclaimed_; left != 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    call_(job_, pieces_ - left);
    if (--unfinished_ == 0) finished_.notify();
    left = unclaimed_;
  }
}

}  // namespace sheaf::cpu
