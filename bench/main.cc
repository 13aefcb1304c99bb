// Runs the benchmarks on every back end that has a device, then sums them up.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <list>

#include "config.h"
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
      "sheaf_bench [--summary] [--turns=N] [--sweep-kib=N] [options below]\n"
      "  --summary  print only the closing tables\n"
      "  --turns=N  how often each contender is timed (default 15)\n"
      "  --sweep-kib=N  the size of each source when GPU shapes are swept (default 262144)\n"
      "Names are GROUP/BACK-END/...; --benchmark_list_tests shows them. The group component/ "
      "needs\n"
      "sheaf_run.\n\n");
  benchmark::PrintDefaultHelp();
}

void register_all(std::list<Rig>* rigs, size_t sweep_bytes) {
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
    register_sum(rig);
    if (rig.is_gpu()) {
      register_sweep(rig, sweep_bytes);
    } else {
      register_scaling(rig);
      register_total(rig);
      register_mpi(rig);
#if SHEAF_HAVE_ISAL
      register_isal(rig);
#endif
    }
#ifdef SHEAF_UCC_LIBDIR
    register_ucc(rig);
#endif
  }
}

// The value of an option such as --turns=N, or 0 if the argument is anything else.
int number_after(const std::string& prefix, const std::string& argument) {
  const std::string digits = argument.rfind(prefix, 0) == 0 ? argument.substr(prefix.size()) : "";
  const bool is_number = !digits.empty() && digits.size() < 8 &&
                         digits.find_first_not_of("0123456789") == std::string::npos;
  return is_number ? std::stoi(digits) : 0;
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, print_help);
  bool summary_only = false;
  size_t sweep_bytes = 256 << 20;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--summary") {
      summary_only = true;
    } else if (const int turns = number_after("--turns=", argument)) {
      set_turns(turns);
    } else if (const size_t kibibytes = number_after("--sweep-kib=", argument)) {
      sweep_bytes = kibibytes << 10;
    } else {
      throw std::runtime_error("cannot use '" + argument + "'; see --help");
    }
  }
  std::list<Rig> rigs;
  register_all(&rigs, sweep_bytes);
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
