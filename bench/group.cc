// A group's collectives against the MPI's own, in turns within one job of any size.
// usage: mpirun -np N bench/group [MAX-MIB]
#include <mpi.h>
#include <sheaf/sheaf.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

namespace {

using Call = std::function<void()>;

constexpr int kTurns = 11;
constexpr double kTurnSeconds = 3e-3;

void must(sheaf_status_t status) {
  if (status == SHEAF_OK) return;
  std::fprintf(stderr, "group: %s\n", sheaf_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// For one call, on the slowest rank.
double seconds_for(const Call& call, size_t times) {
  call();
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (size_t i = 0; i < times; ++i) call();
  double seconds = (MPI_Wtime() - start) / static_cast<double>(times);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// The median of the turns.
double speed_ratio(const Call& ours, const Call& theirs) {
  const auto times = static_cast<size_t>(kTurnSeconds / seconds_for(theirs, 2)) + 1;
  std::vector<double> ratios(kTurns);
  for (double& ratio : ratios) ratio = seconds_for(theirs, times) / seconds_for(ours, times);
  std::sort(ratios.begin(), ratios.end());
  return ratios[kTurns / 2];
}

sheaf_group_t* create_group(int rank, int ranks) {
  sheaf_group_params_t params{};
  params.size = sizeof params;
  params.rank = rank;
  params.ranks = ranks;
  params.exchange = [](const void* mine, void* all, size_t bytes, void*) {
    const auto count = static_cast<int>(bytes);
    return MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, MPI_COMM_WORLD);
  };
  params.progress = [](void*) {
    int has_message = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
  };
  sheaf_group_t* group = nullptr;
  must(sheaf_group_create(&params, &group));
  return group;
}

// Of sums of `bytes` from each rank, in the order of the table's columns.
std::vector<double> measure(sheaf_group_t* group, int ranks, size_t bytes) {
  std::vector<float> input(bytes / sizeof(float), 1);
  std::vector<float> output(input.size());
  const float* src = input.data();
  float* dst = output.data();
  const auto count = static_cast<int>(input.size());
  const int piece = std::max(count / ranks, 1);
  const std::vector<size_t> pieces(ranks, piece);
  const std::vector<float> scattered(pieces.size() * piece, 1);
  return {
      speed_ratio(
          [&] { must(sheaf_group_allreduce(group, dst, src, count, SHEAF_FLOAT32, SHEAF_SUM, 1)); },
          [&] { MPI_Allreduce(src, dst, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }),
      speed_ratio(
          [&] {
            must(sheaf_group_allreduce(group, dst, src, count / 2, SHEAF_FLOAT64, SHEAF_SUM, 1));
          },
          [&] { MPI_Allreduce(src, dst, count / 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }),
      speed_ratio(
          [&] { must(sheaf_group_reduce(group, dst, src, count, SHEAF_FLOAT32, SHEAF_SUM, 1, 0)); },
          [&] { MPI_Reduce(src, dst, count, MPI_FLOAT, MPI_SUM, 0, MPI_COMM_WORLD); }),
      speed_ratio(
          [&] {
            must(sheaf_group_reduce_scatter(group, dst, scattered.data(), pieces.data(),
                                            SHEAF_FLOAT32, SHEAF_SUM, 1));
          },
          [&] {
            MPI_Reduce_scatter_block(scattered.data(), dst, piece, MPI_FLOAT, MPI_SUM,
                                     MPI_COMM_WORLD);
          })};
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const size_t max_bytes =
      std::clamp(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 64, 1UL, 1024UL) << 20;
  sheaf_group_t* group = create_group(rank, ranks);

  if (rank == 0)
    std::printf("Speed over the MPI's own, on %d ranks\n%10s %15s %15s %15s %15s\n", ranks, "bytes",
                "allreduce f32", "allreduce f64", "reduce", "reduce-scatter");
  std::vector<double> log_sums(4);
  int rows = 0;
  for (size_t bytes = 8; bytes <= max_bytes; bytes *= 2, ++rows) {
    const std::vector<double> ratios = measure(group, ranks, bytes);
    for (size_t i = 0; i < ratios.size(); ++i) log_sums[i] += std::log(ratios[i]);
    if (rank == 0)
      std::printf("%10zu %15.2f %15.2f %15.2f %15.2f\n", bytes, ratios[0], ratios[1], ratios[2],
                  ratios[3]);
  }
  for (double& sum : log_sums) sum = std::exp(sum / rows);
  if (rank == 0)
    std::printf("%10s %15.2f %15.2f %15.2f %15.2f\n", "geomean", log_sums[0], log_sums[1],
                log_sums[2], log_sums[3]);
  sheaf_group_destroy(group);
  MPI_Finalize();
}
