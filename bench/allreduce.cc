// Times allreduces on a real stack, for bench/collectives. It knows nothing of Sheaf, and prints
// "NAME MICROSECONDS" for each.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "ucc/member.h"

namespace {

int rank = 0;
int ranks = 0;

// The median over turns of about 2 ms, by rank 0's clock.
template <class Once>
void time_it(const std::string& name, Once once) {
  const auto turn = [&](int times) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int i = 0; i < times; ++i) once();
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return seconds;
  };
  turn(2);
  int times = 1;
  while (turn(times) < 2e-3) times *= 2;
  std::vector<double> seconds(times > 1 ? 21 : 9);
  for (double& one : seconds) one = turn(times) / times;
  std::sort(seconds.begin(), seconds.end());
  if (rank == 0) std::printf("%s %.3f\n", name.c_str(), 1e6 * seconds[seconds.size() / 2]);
}

template <class T>
void require_all(const std::vector<T>& result, T wanted) {
  if (result != std::vector<T>(result.size(), wanted)) throw std::runtime_error("a sum is wrong");
}

void time_float32(size_t bytes) {
  const std::vector<float> input(bytes / sizeof(float), 1);
  std::vector<float> output(input.size());
  time_it("MPI/float32/" + std::to_string(bytes), [&] {
    MPI_Allreduce(input.data(), output.data(), static_cast<int>(input.size()), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  });
  require_all(output, static_cast<float>(ranks));
}

// MPI has no bfloat16, so this calls UCC itself.
void time_bfloat16(size_t bytes) {
  const auto allgather = [](void* mine, void* all, size_t size, void*, void** request) {
    const int count = static_cast<int>(size);
    *request = all;
    MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, MPI_COMM_WORLD);
    return UCC_OK;
  };
  const auto done = [](void*) { return UCC_OK; };
  sheaf::test::Member member(
      {allgather, done, done, nullptr, static_cast<uint32_t>(ranks), static_cast<uint32_t>(rank)});
  constexpr uint16_t kOne = 0x3F80, kTwo = 0x4000;
  std::vector<uint16_t> input(bytes / 2, rank < 2 ? kOne : 0), output(input.size());
  time_it("UCC/bfloat16/" + std::to_string(bytes), [&] {
    sheaf::test::must_ucc(
        member.allreduce({input.data(), input.size(), UCC_DT_BFLOAT16, UCC_MEMORY_TYPE_HOST},
                         output.data(), UCC_OP_SUM));
  });
  require_all(output, ranks > 1 ? kTwo : kOne);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    for (size_t bytes = 8; bytes < (64 << 20); bytes *= 4) time_float32(bytes);
    time_float32(64 << 20);
    time_bfloat16(1 << 20);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "allreduce: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
