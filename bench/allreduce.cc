// Times allreduces on a real stack, under sheaf_run, and prints "NAME STOCK SHEAF RATIO" for each,
// in microseconds. Where the two processors lie can change twofold from one job to the next, so
// stock's component and ours take turns within one job: their tables are exchanged between calls.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "ucc/member.h"
#include "ucc_tables.h"

namespace {

int rank = 0;
int ranks = 0;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// A turn takes about 2 ms, by rank 0's clock.
template <class Once, class Check>
void race(const std::string& name, Once once, Check check) {
  using namespace sheaf::bench;
  sheaf::ucc::Component* stock = find_component("cpu");
  sheaf::ucc::Component* ours = find_component("sheaf_cpu");
  if (stock == nullptr || ours == nullptr) throw std::runtime_error("run this under sheaf_run");
  const sheaf::ucc::ExecutorCalls contenders[] = {calls_of(*stock), calls_of(*ours)};
  const auto turn = [&](int contender, int times) {
    calls_of(*ours) = contenders[contender];
    once();
    const double start = MPI_Wtime();
    for (int i = 0; i < times; ++i) once();
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return seconds;
  };
  for (const int contender : {0, 1}) check([&] { turn(contender, 1); });
  int times = 1;
  while (turn(0, times) < 2e-3) times *= 2;
  std::vector<double> seconds[2], ratios;
  while (ratios.size() < (times > 1 ? 31U : 7U)) {
    for (const int contender : {0, 1}) seconds[contender].push_back(turn(contender, times) / times);
    ratios.push_back(seconds[0].back() / seconds[1].back());
  }
  if (rank != 0) return;
  std::printf("%s %.3f %.3f %.3f\n", name.c_str(), 1e6 * median(seconds[0]),
              1e6 * median(seconds[1]), median(ratios));
}

// Gives a check that some work sets every element of `output` to `wanted`.
template <class T>
auto fills(std::vector<T>& output, T wanted) {
  return [&output, wanted](auto work) {
    std::fill(output.begin(), output.end(), 0);
    work();
    if (std::any_of(output.begin(), output.end(), [&](T x) { return x != wanted; }))
      throw std::runtime_error("a sum is wrong");
  };
}

void time_float32(size_t bytes) {
  const std::vector<float> input(bytes / sizeof(float), 1);
  std::vector<float> output(input.size());
  race(
      "MPI/float32/" + std::to_string(bytes),
      [&] {
        MPI_Allreduce(input.data(), output.data(), static_cast<int>(input.size()), MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD);
      },
      fills(output, static_cast<float>(ranks)));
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
  race(
      "UCC/bfloat16/" + std::to_string(bytes),
      [&] {
        sheaf::test::must_ucc(
            member.allreduce({input.data(), input.size(), UCC_DT_BFLOAT16, UCC_MEMORY_TYPE_HOST},
                             output.data(), UCC_OP_SUM));
      },
      fills(output, ranks > 1 ? kTwo : kOne));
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
