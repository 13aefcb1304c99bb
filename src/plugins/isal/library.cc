#include "plugins/isal/library.h"

#include <dlfcn.h>

#include <cstdio>

#include "plugins/isal/loader.h"

namespace sheaf::isal {
namespace {

// No lock guards loading, which takes the loader's. To load twice does no harm.
std::atomic<bool> has_failed{false};

bool give_up(const char* why) {
  char text[1024];
  std::snprintf(text, sizeof text, "left to ISA-L's own code: %s", why);
  if (!has_failed.exchange(true)) plugins::say(kRoute, text);
  return false;
}

}  // namespace

bool load_sheaf() {
  if (loaded_multiply.load(std::memory_order_acquire) != nullptr) return true;
  if (has_failed) return false;
  // Past any preload that wraps it, such as a sanitizer, whose call would not use our run path.
  const auto open = find_symbol<decltype(dlopen)>(RTLD_NEXT, "dlopen");
  void* library = open("libsheaf.so.0", RTLD_NOW | RTLD_LOCAL);
  const auto call = library != nullptr
                        ? find_symbol<decltype(sheaf_multiply)>(library, "sheaf_multiply")
                        : nullptr;
  if (call == nullptr) return give_up(dlerror());  // NOLINT(concurrency-mt-unsafe)

  // The first call reads the settings and the processor's files, so that no later one has to.
  const uint8_t one = 1;
  uint8_t result = 0;
  const sheaf_coefficients_t matrix{&one, 1, 1, 0, 0};
  const void* input = &one;
  void* output = &result;
  if (call(nullptr, &matrix, &input, &output, 1, 0) != SHEAF_OK)
    return give_up(find_symbol<decltype(sheaf_last_error)>(library, "sheaf_last_error")());
  loaded_multiply.store(call, std::memory_order_release);
  return true;
}

}  // namespace sheaf::isal
