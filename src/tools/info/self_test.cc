// Compares every instruction set and device with the scalar code.
//
// Each runs in a child process. An instruction set is chosen once for a process, and a device that
// hangs or crashes must not take the report with it.
#include "self_test.h"

#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "device.h"
#include "group_test.h"
#include "watchdog.h"

namespace sheaf::tools {
namespace {

using std::chrono::seconds;

constexpr seconds kStepLimit{15};
// A driver may have to compile the kernels for a GPU that is newer than the build.
constexpr seconds kLoadLimit{180};
constexpr size_t kMaxFailuresShown = 5;  // in each mode

// Each child has one thread when it calls these. NOLINTBEGIN(concurrency-mt-unsafe)
void choose_cpu(const char* isa, const char* streaming, const char* gfni) {
  setenv("SHEAF_CPU_ISA", isa, 1);
  setenv("SHEAF_CPU_STREAMING", streaming, 1);
  setenv("SHEAF_CPU_GFNI", gfni, 1);
}

// What shows that this machine has such a GPU, or nullptr.
const char* sign_of_gpu(sheaf_backend_t backend) {
  if (backend == SHEAF_HIP) return access("/dev/kfd", F_OK) == 0 ? "/dev/kfd exists" : nullptr;
  glob_t nodes{};
  const bool has_node = glob("/dev/nvidia[0-9]*", 0, nullptr, &nodes) == 0;
  globfree(&nodes);
  if (has_node) return "/dev has an NVIDIA device";
  // The command is fixed. NOLINTNEXTLINE(bugprone-command-processor)
  return std::system("nvidia-smi -L 2>/dev/null | grep -q ^GPU") == 0 ? "nvidia-smi lists a GPU"
                                                                      : nullptr;
}
// NOLINTEND(concurrency-mt-unsafe)

class SelfTest {
 public:
  int run() {
    std::printf("Sheaf %s: %zu cases, against the scalar code\n", sheaf_version_string(),
                cases_.size());
    if (in_child("cpu, scalar", [&] { run_reference(); })) {
      for (const char* isa : {"avx512", "avx2", "sse4", "neon", "scalar"})
        test_instruction_set(isa);
      in_child("a group of processes", [&] { run_group(); });
      in_child("cpu", [&] { measure(SHEAF_CPU, 0); });
      for (const sheaf_backend_t backend : {SHEAF_CUDA, SHEAF_HIP}) test_gpus(backend);
    }
    std::printf("%zu passed, %zu failed\n", shared_->passed, shared_->failed);
    return shared_->failed == 0 && std::fflush(stdout) == 0 ? 0 : 1;
  }

 private:
  // One process at a time uses this.
  struct Shared {
    size_t passed;
    size_t failed;
    int devices;
    bool has_simd;
    bool has_gfni;
  };

  void fail(const std::string& where, const std::string& why) {
    std::printf("FAILED on %s: %s\n", where.c_str(), why.c_str());
    ++shared_->failed;
  }

  // Gives whether nothing failed.
  bool in_child(const std::string& where, const std::function<void()>& body) {
    const size_t failed_before = shared_->failed;
    const auto guarded = [&] {
      try {
        body();
      } catch (const std::exception& error) {
        fail(where, watchdog_.step() + ": " + error.what());
      }
      watchdog_.begin("ending the process", kStepLimit);
      return 0;
    };
    const std::string ending = watchdog_.run(guarded, kStepLimit);
    if (!ending.empty()) fail(where, watchdog_.step() + ": " + ending);
    return shared_->failed == failed_before;
  }

  void run_reference() {
    choose_cpu("scalar", "never", "never");
    Device device(SHEAF_CPU, 0, SHEAF_MODE_DIRECT);
    auto* wanted = static_cast<uint8_t*>(wanted_.get());
    for (const Case& test : cases_) {
      watchdog_.begin(test.name, kStepLimit);
      device.run(test, wanted);
      wanted += test.output_bytes;
    }
  }

  void compare(const std::string& target, sheaf_backend_t backend, int ordinal, sheaf_mode_t mode) {
    constexpr const char* kModes[] = {"direct", "thread", "persistent"};
    const std::string where = target + ", " + kModes[mode];
    watchdog_.begin(std::string("opening a ") + kModes[mode] + " executor", kLoadLimit);
    Device device(backend, ordinal, mode);
    const auto* wanted = static_cast<const uint8_t*>(wanted_.get());
    size_t wrong = 0;
    Bytes output;
    for (const Case& test : cases_) {
      watchdog_.begin(std::string(kModes[mode]) + " " + test.name, kStepLimit);
      output.resize(test.output_bytes);
      device.run(test, output.data());
      const size_t at = test.first_difference(output.data(), wanted);
      wanted += test.output_bytes;
      if (at == test.output_bytes) {
        ++shared_->passed;
      } else if (++wrong <= kMaxFailuresShown) {
        fail(where, test.name + ": the output differs at byte " + std::to_string(at));
      } else {
        ++shared_->failed;
      }
    }
    std::printf("%-44s %zu right, %zu wrong\n", where.c_str(), cases_.size() - wrong, wrong);
  }

  void test_instruction_set(const std::string& isa) {
    const std::string target = "cpu, " + isa;
    shared_->has_simd = shared_->has_gfni = false;
    in_child(target, [&] {
      choose_cpu(isa.c_str(), "auto", "auto");
      const char* method = "";
      if (sheaf_cpu_coding_method(&method) == SHEAF_ERR_UNSUPPORTED) return;
      shared_->has_simd = isa != "scalar";  // which in direct mode is the reference itself
      shared_->has_gfni = std::strcmp(method, "gfni") == 0;
      if (shared_->has_simd) compare(target, SHEAF_CPU, 0, SHEAF_MODE_DIRECT);
      compare(target, SHEAF_CPU, 0, SHEAF_MODE_THREAD);
    });
    const auto test_variant = [&](const std::string& where, const char* streaming,
                                  const char* gfni) {
      in_child(where, [&] {
        choose_cpu(isa.c_str(), streaming, gfni);
        compare(where, SHEAF_CPU, 0, SHEAF_MODE_DIRECT);
      });
    };
    if (shared_->has_simd) test_variant(target + " with streaming stores", "always", "auto");
    if (shared_->has_gfni) test_variant(target + " without GFNI", "auto", "never");
  }

  void run_group() {
    watchdog_.begin("its collectives", kStepLimit);
    const size_t calls = test_group();
    shared_->passed += calls;
    std::printf("%-44s %zu right, 0 wrong\n", "a group of processes", calls);
  }

  void measure(sheaf_backend_t backend, int ordinal) {
    watchdog_.begin("measuring bandwidth", 2 * kStepLimit);
    char name[256];
    must(sheaf_device_name(backend, ordinal, name, sizeof name));
    const std::string figures = Device(backend, ordinal, SHEAF_MODE_DIRECT).measure_bandwidth();
    std::printf("%s device %d, %s: %s\n", sheaf_backend_name(backend), ordinal, name,
                figures.c_str());
  }

  void count_gpus(sheaf_backend_t backend) {
    watchdog_.begin("looking for devices", 2 * kStepLimit);
    if (sheaf_device_count(backend, &shared_->devices) == SHEAF_OK) return;
    const std::string reason = sheaf_last_error();
    if (const char* sign = sign_of_gpu(backend)) {
      return fail(sheaf_backend_name(backend), sign + (", but Sheaf cannot use it: " + reason));
    }
    std::printf("%s: %s\n", sheaf_backend_name(backend), reason.c_str());
  }

  void test_gpus(sheaf_backend_t backend) {
    shared_->devices = 0;
    in_child(sheaf_backend_name(backend), [&] { count_gpus(backend); });
    for (int ordinal = 0; ordinal < shared_->devices; ++ordinal) {
      const std::string target =
          sheaf_backend_name(backend) + (" device " + std::to_string(ordinal));
      in_child(target, [&] {
        // The thread comes first, since it loads every kernel.
        compare(target, backend, ordinal, SHEAF_MODE_THREAD);
        compare(target, backend, ordinal, SHEAF_MODE_DIRECT);
        measure(backend, ordinal);
        compare(target, backend, ordinal, SHEAF_MODE_PERSISTENT);
      });
    }
  }

  size_t all_output_bytes() const {
    size_t bytes = 0;
    for (const Case& test : cases_) bytes += test.output_bytes;
    return bytes;
  }

  const std::vector<Case> cases_ = all_cases();
  const std::shared_ptr<void> wanted_ = map_shared(all_output_bytes());
  const std::shared_ptr<Shared> shared_ = make_shared_with_children<Shared>();
  Watchdog watchdog_;
};

}  // namespace
}  // namespace sheaf::tools

int run_self_test(void) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // or a child that is stopped would lose its lines
  try {
    return sheaf::tools::SelfTest().run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sheaf_info: %s\n", error.what());
    return 1;
  }
}
