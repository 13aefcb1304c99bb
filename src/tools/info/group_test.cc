#include "group_test.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "board.h"
#include "device.h"

namespace sheaf::tools {
namespace {

constexpr unsigned kRanks = 3;
// In the flag's line, in one step, and in several.
constexpr size_t kCounts[] = {1, 100, 50001};
constexpr size_t kCallsForEachCount = 5;

using Floats = std::vector<float>;

// Their sums depend on the order of the ranks.
Floats values_of(unsigned rank, size_t count) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i) values[i] = 1 / static_cast<float>(3 + rank + i % 977);
  return values;
}

void check_calls(sheaf_group_t* group, unsigned rank, size_t count) {
  const Floats all[kRanks] = {values_of(0, count), values_of(1, count), values_of(2, count)};
  const void* sources[] = {all[0].data(), all[1].data(), all[2].data()};
  Floats wanted(count);
  must(sheaf_reduce(nullptr, wanted.data(), sources, kRanks, count, SHEAF_FLOAT32, SHEAF_AVG, 1));
  const auto expect = [&](const char* call, const Floats& result) {
    if (result != wanted)
      throw std::runtime_error(call + (" of " + std::to_string(count)) + " floats is wrong");
  };

  Floats result = all[rank];
  must(sheaf_group_allreduce(group, result.data(), result.data(), count, SHEAF_FLOAT32, SHEAF_AVG,
                             1));
  expect("an allreduce", result);

  result = all[rank];
  must(sheaf_group_reduce(group, result.data(), sources[rank], count, SHEAF_FLOAT32, SHEAF_AVG, 1,
                          1));
  must(sheaf_group_broadcast(group, result.data(), count * sizeof(float), 1));
  expect("a reduce and a broadcast", result);

  const size_t piece = count / kRanks;
  const size_t counts[kRanks] = {piece, piece, piece};
  result = all[rank];
  float* own = result.data() + rank * piece;
  must(sheaf_group_reduce_scatter(group, own, result.data(), counts, SHEAF_FLOAT32, SHEAF_AVG, 1));
  must(sheaf_group_allgather(group, result.data(), own, piece * sizeof(float)));
  result.resize(kRanks * piece);
  wanted.resize(kRanks * piece);
  expect("a reduce-scatter and an allgather", result);
}

void run_rank(const Board& board, unsigned rank) {
  Board::Seat seat{&board, rank};
  const sheaf_group_params_t params = seat.params();
  sheaf_group_t* group = nullptr;
  must(sheaf_group_create(&params, &group));
  for (const size_t count : kCounts) check_calls(group, rank, count);
  must(sheaf_group_barrier(group));
  sheaf_group_destroy(group);
}

}  // namespace

// A peer that fails ends, and rank 0 then fails too, at the latest in the barrier.
size_t test_group() {
  const Board board(kRanks);
  for (unsigned rank = 1; rank < kRanks; ++rank) {
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("cannot start a process");
    if (child != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      run_rank(board, rank);
    } catch (const std::exception& error) {
      std::printf("rank %u of the group: %s\n", rank, error.what());
    }
    _exit(0);
  }
  run_rank(board, 0);
  while (wait(nullptr) > 0) continue;
  return std::size(kCounts) * kCallsForEachCount;
}

}  // namespace sheaf::tools
