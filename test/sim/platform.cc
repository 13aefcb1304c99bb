#include "sim/platform.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

namespace sim {
namespace {

Platform from_environment() {
  const char* setting = secure_getenv("SHEAF_SIM_PLATFORM");
  const std::string name = setting != nullptr ? setting : "cuda";
  if (name == "cuda") return {};
  if (name == "mps") return {false, FineGrained::kGranted, true};
  if (name == "rocm") return {true};
  if (name == "rocm_refusing") return {true, FineGrained::kRefused};
  if (name == "rocm_coarse") return {true, FineGrained::kSilentlyCoarse};
  std::fprintf(stderr, "SHEAF_SIM_PLATFORM is \"%s\", which is no platform\n", setting);
  std::abort();
}

std::mutex mutex;
Platform current = from_environment();

}  // namespace

Platform platform() {
  const std::lock_guard<std::mutex> lock(mutex);
  return current;
}

bool loads_kernels_lazily() {
  const char* setting = secure_getenv("CUDA_MODULE_LOADING");
  return !platform().is_rocm && (setting == nullptr || std::string(setting) != "EAGER");
}

void set_platform(Platform platform) {
  const std::lock_guard<std::mutex> lock(mutex);
  current = platform;
}

}  // namespace sim
