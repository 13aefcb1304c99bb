#include "plugins/isal/library.h"

#include <dlfcn.h>

#include <cstdio>
#include <utility>

#include "config.h"
#include "plugins/isal/loader.h"

namespace sheaf::isal {
namespace {

// A failure to load may pass, as a lack of descriptors does.
int tries_left = 64;
bool has_said_why = false;

bool give_up(const char* why) {
  char text[1024];
  std::snprintf(text, sizeof text, "left to ISA-L's own code: %s", why);
  if (!std::exchange(has_said_why, true)) plugins::say(kRoute, text);
  return false;
}

}  // namespace

bool load_sheaf() {
  if (loaded_multiply.load(std::memory_order_acquire) != nullptr) return true;
  if (tries_left == 0) return false;
  --tries_left;
  // In a namespace apart, so that the program can still load a C++ library of its own choice.
  void* library = dlmopen(LM_ID_NEWLM, SHEAF_SONAME, RTLD_NOW);
  const auto call = library != nullptr
                        ? find_symbol<decltype(sheaf_multiply)>(library, "sheaf_multiply")
                        : nullptr;
  if (call == nullptr) return give_up(dlerror());  // NOLINT(concurrency-mt-unsafe)

  tries_left = 0;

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
