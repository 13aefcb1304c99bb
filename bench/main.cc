// Runs the benchmarks on every back end that has a device, then sums them up.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <list>

#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

class SilentReporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

void print_help() {
  std::printf(
      "sheaf_bench [--summary] [--turns=N] [options below]\n"
      "  --summary  print only the closing tables\n"
      "  --turns=N  how often each contender is timed (default 15)\n"
      "Names are GROUP/BACK-END/...; --benchmark_list_tests shows them. The group component/ "
      "needs\n"
      "sheaf_run.\n\n");
  benchmark::PrintDefaultHelp();
}

void register_all(std::list<Rig>* rigs) {
  const char* isa = nullptr;
  must(sheaf_cpu_isa(&isa));
  benchmark::AddCustomContext("instruction set", isa);
  for (const sheaf_backend_t backend : {SHEAF_CPU, SHEAF_CUDA, SHEAF_HIP}) {
    char device[256];
    const bool present = sheaf_device_name(backend, 0, device, sizeof device) == SHEAF_OK;
    benchmark::AddCustomContext(sheaf_backend_name(backend), present ? device : sheaf_last_error());
    if (!present) continue;
    Rig& rig = rigs->emplace_back(backend);
    register_executors(rig);
    register_coding(rig);
    register_custom(rig);
    register_bandwidth(rig);
    register_layouts(rig);
    if (rig.is_gpu()) {
      register_sweep(rig);
    } else {
      register_scaling(rig);
      register_mpi(rig);
    }
#ifdef SHEAF_UCC_LIBDIR
    register_ucc(rig);
#endif
  }
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, print_help);
  bool summary_only = false;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string turns = argument.rfind("--turns=", 0) == 0 ? argument.substr(8) : "";
    if (argument == "--summary") {
      summary_only = true;
    } else if (!turns.empty() && turns.size() < 7 && turns[0] != '0' &&
               turns.find_first_not_of("0123456789") == std::string::npos) {
      set_turns(std::stoi(turns));
    } else {
      throw std::runtime_error("cannot use '" + argument + "'; see --help");
    }
  }
  std::list<Rig> rigs;
  register_all(&rigs);
  SilentReporter silent;
  const size_t matched = benchmark::RunSpecifiedBenchmarks(summary_only ? &silent : nullptr);
  benchmark::Shutdown();
  print_summary();
  return matched > 0 && !any_race_failed() ? 0 : 1;
}

}  // namespace
}  // namespace sheaf::bench

int main(int argc, char** argv) {
  try {
    return sheaf::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sheaf_bench: %s\n", error.what());
    return 2;
  }
}
