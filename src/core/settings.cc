#include "core/settings.h"

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace sheaf {

// Not strcasecmp, whose answer depends on the application's locale.
bool matches(const char* value, const char* lower_case) {
  for (; *value != '\0'; ++value, ++lower_case) {
    const int letter = *value >= 'A' && *value <= 'Z' ? *value - 'A' + 'a' : *value;
    if (letter != *lower_case) return false;
  }
  return *lower_case == '\0';
}

const char* read_setting(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

Status read_choice(const char* variable, const char* const* choices, size_t n_choices,
                   size_t* chosen) {
  const char* value = read_setting(variable);
  char list[256] = "";
  for (size_t i = 0; i < n_choices; ++i) {
    if (value == nullptr || matches(value, choices[i])) {
      *chosen = i;
      return SHEAF_OK;
    }
    append_name(list, sizeof list, choices[i]);
  }
  return fail(SHEAF_ERR_INVALID_ARG, "%s is \"%.100s\"; the choices are %s", variable, value, list);
}

Status read_number(const char* variable, uint64_t least, uint64_t most, uint64_t* value) {
  const char* text = read_setting(variable);
  if (text == nullptr) return SHEAF_OK;
  const char* end = text + std::strlen(text);
  const std::from_chars_result read = std::from_chars(text, end, *value);
  if (read.ec == std::errc{} && read.ptr == end && *value >= least && *value <= most) {
    return SHEAF_OK;
  }
  return fail(SHEAF_ERR_INVALID_ARG,
              "%s is \"%.100s\"; it must be a whole number from %" PRIu64 " to %" PRIu64, variable,
              text, least, most);
}

void append_name(char* list, size_t size, const char* name) {
  const size_t used = std::strlen(list);
  std::snprintf(list + used, size - used, "%s%s", used == 0 ? "" : ", ", name);
}

}  // namespace sheaf
