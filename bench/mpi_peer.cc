// Two sources in place, against MPI_Reduce_local.
#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

using MpiSum = int (*)(const void* in, void* inout, int count, sheaf_dtype_t dtype);

void race_mpi(benchmark::State& state, Rig& rig, const Shape& shape, MpiSum sum) {
  const Operands operands(rig, shape, kGap);
  const size_t count = shape.count();
  const void* sources[] = {operands.dst, operands.first};
  const std::vector<Work> contenders = {
      repeated([&] {
        must(sheaf_reduce(nullptr, operands.dst, sources, 2, count, shape.dtype, SHEAF_SUM, 1));
      }),
      repeated([&] {
        if (sum(operands.first, operands.dst, static_cast<int>(count), shape.dtype) != 0)
          throw std::runtime_error("MPI failed");
      })};
  check_same_result(operands, contenders);
  const Race race(state, rig, contenders);
  state.counters["over_mpi"] = race.speed_ratio(0, 1);
  record_ratio("cpu: in place over MPI_Reduce_local", shape.name(), race.speed_ratio(0, 1));
}

}  // namespace

void register_mpi(Rig& rig) {
  void* module = dlopen("mpi_module.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) return;
  const auto sum = reinterpret_cast<MpiSum>(dlsym(module, "sheaf_bench_mpi_sum"));
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT32, SHEAF_FLOAT64, SHEAF_INT32}) {
    for (const size_t bytes : {4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20, 32 << 20}) {
      const Shape shape{dtype, SHEAF_SUM, 2, bytes};
      register_race("mpi/cpu/" + shape.name(),
                    [=, &rig](benchmark::State& state) { race_mpi(state, rig, shape, sum); });
    }
  }
}

}  // namespace sheaf::bench
