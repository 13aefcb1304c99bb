// Times a group's allreduce of float32 with no MPI, on one process for each processor.
// usage: bench/group [MAX-MIB [RANKS]]
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "tools/info/board.h"

namespace {

constexpr int kTurns = 7;

void must(sheaf_status_t status) {
  if (status == SHEAF_OK) return;
  std::fprintf(stderr, "group: %s\n", sheaf_last_error());
  _exit(1);
}

// For one call, as the median of the turns.
double microseconds_for(sheaf_group_t* group, size_t bytes) {
  const std::vector<float> src(bytes / sizeof(float), 1);
  std::vector<float> dst(src.size());
  const size_t calls = std::clamp<size_t>((4 << 20) / bytes, 1, 1000);
  std::vector<double> times(kTurns);
  for (double& time : times) {
    must(sheaf_group_barrier(group));
    const auto start = std::chrono::steady_clock::now();
    for (size_t call = 0; call < calls; ++call) {
      must(sheaf_group_allreduce(group, dst.data(), src.data(), src.size(), SHEAF_FLOAT32,
                                 SHEAF_SUM, 1));
    }
    const std::chrono::duration<double, std::micro> all = std::chrono::steady_clock::now() - start;
    time = all.count() / static_cast<double>(calls);
  }
  std::sort(times.begin(), times.end());
  return times[kTurns / 2];
}

void run_rank(sheaf::tools::Board::Seat seat, size_t max_bytes) {
  const sheaf_group_params_t params = seat.params();
  sheaf_group_t* group = nullptr;
  must(sheaf_group_create(&params, &group));
  if (params.rank == 0)
    std::printf("Allreduce on %u ranks\n%10s %12s\n", params.ranks, "bytes", "us");
  for (size_t bytes = 8; bytes <= max_bytes; bytes *= 2) {
    const double time = microseconds_for(group, bytes);
    if (params.rank == 0) std::printf("%10zu %12.2f\n", bytes, time);
  }
  sheaf_group_destroy(group);
}

}  // namespace

int main(int argc, char** argv) {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  const auto argument = [&](int index, unsigned long otherwise) {
    return std::clamp(argc > index ? std::strtoul(argv[index], nullptr, 10) : otherwise, 1UL,
                      1024UL);
  };
  const size_t max_bytes = argument(1, 64) << 20;
  const unsigned ranks = argument(2, CPU_COUNT(&cpus));
  const sheaf::tools::Board board(ranks);
  for (unsigned rank = 1; rank < ranks; ++rank) {
    const pid_t child = fork();
    if (child < 0) std::perror("group: fork");
    if (child < 0) return 1;
    if (child > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_rank({&board, rank}, max_bytes);
    _exit(0);
  }
  run_rank({&board, 0}, max_bytes);
  while (wait(nullptr) > 0) continue;
}
