// An allgather for ranks that are threads, or children of one process. The tests use it too.
#pragma once

#include <pthread.h>
#include <sheaf/sheaf.h>

#include <cstring>

#include "watchdog.h"

namespace sheaf::tools {

class Board {
 public:
  // What a rank passes as its `context`.
  struct Seat {
    sheaf_group_params_t params() {
      return {sizeof(sheaf_group_params_t), rank, board->ranks_, exchange, nullptr, this, 0};
    }

    const Board* board;
    unsigned rank;
  };

  explicit Board(unsigned ranks)
      : ranks_(ranks), memory_(map_shared(kBarrierBytes + ranks * kMaxBytes)) {
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier(), &shared, ranks);
  }

  // Waits for all ranks.
  void meet() const { pthread_barrier_wait(barrier()); }

  static int exchange(const void* mine, void* all, size_t bytes, void* context) {
    const auto& [board, rank] = *static_cast<Seat*>(context);
    if (bytes > kMaxBytes) return 1;
    char* const posted = static_cast<char*>(board->memory_.get()) + kBarrierBytes;
    std::memcpy(posted + rank * bytes, mine, bytes);
    board->meet();
    std::memcpy(all, posted, board->ranks_ * bytes);
    board->meet();
    return 0;
  }

 private:
  static constexpr size_t kBarrierBytes = sizeof(pthread_barrier_t);
  static constexpr size_t kMaxBytes = 1024;  // from one rank

  pthread_barrier_t* barrier() const { return static_cast<pthread_barrier_t*>(memory_.get()); }

  unsigned ranks_;
  std::shared_ptr<void> memory_;
};

}  // namespace sheaf::tools
