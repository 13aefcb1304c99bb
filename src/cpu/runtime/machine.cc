#include "cpu/runtime/machine.h"

#include "cpu/simd/targets.h"

#include <fcntl.h>
#include <unistd.h>
#if HWY_ARCH_X86
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/once.h"
#include "core/settings.h"
#include "cpu/reduce/mixed_widths.h"

namespace sheaf::cpu {
namespace {

// Reads the start of a file as a string, with no allocation. It is empty on any failure.
template <size_t N>
void read_start(const char* path, char (&text)[N]) {
  text[0] = '\0';
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  text[std::max<ssize_t>(read(file, text, N - 1), 0)] = '\0';
  close(file);
}

// From the kernel, since sysconf adds up all of a socket's caches on some processors.
size_t last_level_cache_bytes() {
  size_t largest = 0;
  for (int index = 0; index < 8; ++index) {
    char path[64];
    char kibibytes[32];
    std::snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
    read_start(path, kibibytes);
    largest = std::max<size_t>(largest, std::strtoul(kibibytes, nullptr, 10) << 10);
  }
  return largest != 0 ? largest : size_t{32} << 20;
}

// By the features that the kernels use. Highway 1.0.3's own answer includes AVX where the system
// has not enabled it, and asks NEON for AES too.
int64_t supported_targets() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  const bool has_sse4 = __builtin_cpu_supports("sse4.2");
  const bool has_avx2 = has_sse4 && has_f16c && __builtin_cpu_supports("avx2") &&
                        __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                        __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return (has_sse4 ? HWY_SSE4 : 0) | (has_avx2 ? HWY_AVX2 : 0) | (has_avx512 ? HWY_AVX3 : 0);
#else
  return HWY_ARCH_ARM_A64 ? SHEAF_NEON : 0;
#endif
}

bool avx512_lowers_the_clock() {
#if HWY_ARCH_X86
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
         __builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

bool is_intel() {
#if HWY_ARCH_X86
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

template <class Sources>
const KernelTable<Sources>* choose_kernels(Sources layout, int64_t target, bool is_pinned) {
  if (target == HWY_SCALAR) return &scalar_kernels(layout);
  const auto* kernels = simd_kernels(layout, target);
  const auto* avx2 = simd_kernels(layout, HWY_AVX2);
  const bool mixes =
      target == HWY_AVX3 && !is_pinned && avx2 != nullptr && avx512_lowers_the_clock();
  return mixes ? MixedWidths<Sources>::make(*kernels, *avx2) : kernels;
}

// The best comes first.
constexpr const char* kIsaNames[] = {"auto", "avx512", "avx2", "sse4", "neon", "scalar"};
constexpr int64_t kIsaTargets[] = {0, HWY_AVX3, HWY_AVX2, HWY_SSE4, SHEAF_NEON, HWY_SCALAR};

Status choose_coding(int64_t target, Machine* machine) {
  constexpr const char* kChoices[] = {"auto", "never"};
  size_t never = 0;
  SHEAF_TRY(read_choice("SHEAF_CPU_GFNI", kChoices, std::size(kChoices), &never));
  machine->coding = never != 0 ? nullptr : gfni_coding_kernels(target);
  machine->uses_gfni = machine->coding != nullptr;
  if (machine->uses_gfni) return SHEAF_OK;
  machine->coding = target == HWY_SCALAR ? scalar_coding_kernels() : simd_coding_kernels(target);
  return SHEAF_OK;
}

Status choose_isa(Machine* machine) {
  size_t wanted = 0;
  SHEAF_TRY(read_choice("SHEAF_CPU_ISA", kIsaNames, std::size(kIsaNames), &wanted));
  const int64_t supported = supported_targets();
  char available[64] = "auto";
  for (size_t i = 1; i < std::size(kIsaNames); ++i) {
    const int64_t target = kIsaTargets[i];
    const bool scalar = target == HWY_SCALAR;
    if (!scalar && ((supported & target) == 0 || simd_kernels(Listed{}, target) == nullptr)) {
      continue;
    }
    if (wanted == 0 || wanted == i) {
      machine->isa = kIsaNames[i];
      machine->has_avx2 = target == HWY_AVX2 || target == HWY_AVX3;
      machine->listed = choose_kernels(Listed{}, target, wanted != 0);
      machine->strided = choose_kernels(Strided{}, target, wanted != 0);
      machine->sum = scalar ? &scalar_sum_kernels() : simd_sum_kernels(target);
      machine->total = scalar ? &scalar_total_kernels() : simd_total_kernels(target);
      return choose_coding(target, machine);
    }
    append_name(available, sizeof available, kIsaNames[i]);
  }
  return fail(SHEAF_ERR_UNSUPPORTED,
              "SHEAF_CPU_ISA is %s, which this processor or build lacks; the choices here are %s",
              kIsaNames[wanted], available);
}

Status choose_streaming(Machine* machine) {
  constexpr const char* kChoices[] = {"auto", "always", "never"};
  size_t chosen = 0;
  SHEAF_TRY(read_choice("SHEAF_CPU_STREAMING", kChoices, std::size(kChoices), &chosen));
  // The cache is shared, and a task that fills a third of it is already losing lines.
  const size_t thresholds[] = {last_level_cache_bytes() / 3, 0, SIZE_MAX};
  machine->nontemporal_bytes = thresholds[chosen];
  // Several pages at once gain a sixth on Ice Lake, and lose a third on Zen 5.
  const bool interleaves[] = {is_intel(), true, false};
  chosen = 0;
  SHEAF_TRY(read_choice("SHEAF_CPU_INTERLEAVE", kChoices, std::size(kChoices), &chosen));
  machine->interleaves_pages = interleaves[chosen];
  return SHEAF_OK;
}

Status configure(Machine* machine) {
  SHEAF_TRY(choose_isa(machine));
  machine->has_slow_subnormals = is_intel();
  return choose_streaming(machine);
}

struct DetectedMachine : Machine {
  DetectedMachine() {
    const Status status = configure(this);
    bad_setting.keep(status);
    if (status == SHEAF_OK) usable_machine.store(this, std::memory_order_release);
  }
};

}  // namespace

const Machine& machine() { return made_once<DetectedMachine>(); }

void processor_name(char* name, size_t size) {
  constexpr char kField[] = "model name\t: ";
  const NoCancellation no_cancellation;
  char text[1024];
  read_start("/proc/cpuinfo", text);
  const char* field = std::strstr(text, kField);
  const char* model = field != nullptr ? field + sizeof kField - 1 : "host processor";
  std::snprintf(name, size, "%.*s", static_cast<int>(std::strcspn(model, "\n")), model);
}

}  // namespace sheaf::cpu
