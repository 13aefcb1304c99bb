// Threads that help one leader through the pieces of a job.
#pragma once

#include <vector>

#include "core/threads.h"

namespace sheaf::cpu {

class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  Status start(unsigned count);
  size_t size() const { return threads_.size(); }

  // Calls `job(piece)` once for each piece, here and on the workers, and returns when all are done.
  // It never waits for a worker that has not woken yet.
  template <class Job>
  void run(size_t pieces, const Job& job) {
    lead(pieces, &job,
         [](const void* any, size_t piece) { (*static_cast<const Job*>(any))(piece); });
  }

 private:
  using Call = void (*)(const void* job, size_t piece);

  void lead(size_t pieces, const void* job, Call call);
  void serve();
  void run_pieces();

  // Read only by a thread that has claimed a piece, so the leader cannot be on the next job yet.
  const void* job_ = nullptr;
  Call call_ = nullptr;
  size_t pieces_ = 0;

  std::atomic<size_t> unclaimed_{0};
  std::atomic<size_t> unfinished_{0};
  std::atomic<bool> stopping_{false};
  Signal has_work_;
  Signal finished_;
  std::vector<std::thread> threads_;
};

}  // namespace sheaf::cpu
