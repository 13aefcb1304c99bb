// Sheaf's collectives against the MPI's own, in turns within one job of any size. It needs only
// MPI. usage: mpirun -np N sheaf_run -- bench/mpi_collectives [MAX-MIB]
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace {

using Call = std::function<void()>;

constexpr int kTurns = 11;
constexpr double kTurnSeconds = 3e-3;

// The MPI's own function, which sheaf_run hides from a plain call.
template <class Function>
Function* own(Function* /*type*/, const char* name) {
  Dl_info mpi{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Comm_size"), &mpi);
  return reinterpret_cast<Function*>(dlsym(dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name));
}
#define OWN(name) own(name, "P" #name)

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

template <class Function, class... Arguments>
double speed_ratio(Function* ours, Function* theirs, Arguments... arguments) {
  return speed_ratio([&] { ours(arguments..., MPI_COMM_WORLD); },
                     [&] { theirs(arguments..., MPI_COMM_WORLD); });
}

// Of sums of `bytes` from each rank, in the order of the table's columns.
std::vector<double> measure(int ranks, size_t bytes, MPI_Op users_op) {
  const auto count = static_cast<int>(bytes / sizeof(float));
  const int piece = std::max(count / ranks, 1);
  const std::vector<float> input(count + ranks, 1);
  std::vector<float> output(count);
  const float* src = input.data();
  float* dst = output.data();
  auto* const allreduce = OWN(MPI_Allreduce);
  return {speed_ratio(MPI_Allreduce, allreduce, src, dst, count, MPI_FLOAT, MPI_SUM),
          speed_ratio(MPI_Allreduce, allreduce, src, dst, count / 2, MPI_DOUBLE, MPI_SUM),
          speed_ratio(MPI_Reduce, OWN(MPI_Reduce), src, dst, count, MPI_FLOAT, MPI_SUM, 0),
          speed_ratio(MPI_Reduce_scatter_block, OWN(MPI_Reduce_scatter_block), src, dst, piece,
                      MPI_FLOAT, MPI_SUM),
          speed_ratio(MPI_Allreduce, allreduce, src, dst, count, MPI_FLOAT, users_op)};
}

void print_row(const std::string& name, const std::vector<double>& ratios) {
  std::printf("%10s", name.c_str());
  for (const double ratio : ratios) std::printf(" %15.2f", ratio);
  std::printf("\n");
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
  // It does nothing, so that the cost of passing a call on shows most.
  MPI_Op users_op = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &users_op);

  if (rank == 0) {
    std::printf("Speed over the MPI's own, on %d ranks\n%10s %15s %15s %15s %15s %15s\n", ranks,
                "bytes", "allreduce f32", "allreduce f64", "reduce", "reduce-scatter", "passed on");
  }
  std::vector<double> log_sums(5);
  int rows = 0;
  for (size_t bytes = 8; bytes <= max_bytes; bytes *= 2, ++rows) {
    const std::vector<double> ratios = measure(ranks, bytes, users_op);
    for (size_t i = 0; i < ratios.size(); ++i) log_sums[i] += std::log(ratios[i]);
    if (rank == 0) print_row(std::to_string(bytes), ratios);
  }
  for (double& sum : log_sums) sum = std::exp(sum / rows);
  if (rank == 0) print_row("geomean", log_sums);
  MPI_Op_free(&users_op);
  MPI_Finalize();
}
