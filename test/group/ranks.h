// Runs a test's body once for each rank of a group, in threads or in processes.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "support/expect.h"
#include "tools/info/board.h"

namespace sheaf::test {

struct Rank {
  Rank(const tools::Board& board, unsigned rank)
      : index(rank), seat{&board, rank}, params(seat.params()) {}
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;
  ~Rank() { sheaf_group_destroy(group); }

  sheaf_status_t try_to_join() { return sheaf_group_create(&params, &group); }
  sheaf_group_t* join() {
    must(try_to_join());
    return group;
  }
  void leave() { must(sheaf_group_destroy(std::exchange(group, nullptr))); }
  // Waits for all ranks, outside the group.
  void meet() const { seat.board->meet(); }

  const unsigned index;
  tools::Board::Seat seat;
  sheaf_group_params_t params;
  sheaf_group_t* group = nullptr;
};

using RankBody = std::function<void(Rank&)>;

inline void run_rank(const tools::Board& board, unsigned index, const RankBody& body) {
  Rank rank(board, index);
  try {
    body(rank);
  } catch (const std::exception& error) {
    ADD_FAILURE() << "rank " << index << ": " << error.what();
  }
}

inline void in_threads(unsigned ranks, const RankBody& body) {
  const tools::Board board(ranks);
  std::vector<std::thread> threads;
  for (unsigned index = 0; index < ranks; ++index)
    threads.emplace_back([&, index] { run_rank(board, index, body); });
  for (std::thread& thread : threads) thread.join();
}

// Gives each rank's status, as waitpid does. A failed assertion makes that of an exit with 1.
inline std::vector<int> statuses_of(unsigned ranks, const RankBody& body) {
  const tools::Board board(ranks);
  std::vector<int> children(ranks);
  for (unsigned index = 0; index < ranks; ++index) {
    if ((children[index] = fork()) != 0) continue;
    alarm(kMaxWait.count());
    run_rank(board, index, body);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  for (int& child : children) waitpid(child, &child, 0);
  return children;
}

inline void in_processes(unsigned ranks, const RankBody& body) {
  EXPECT_EQ(statuses_of(ranks, body), std::vector<int>(ranks, 0));
}

inline sheaf_status_t sum_in_place(sheaf_group_t* group, std::vector<float>& values) {
  return sheaf_group_allreduce(group, values.data(), values.data(), values.size(), SHEAF_FLOAT32,
                               SHEAF_SUM, 1);
}

}  // namespace sheaf::test
