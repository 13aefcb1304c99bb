// Settings from the environment.
#pragma once

#include "core/error.h"

namespace sheaf {

// The value of `variable`, or nullptr if it is unset or empty, or the program is set-user-ID.
const char* read_setting(const char* variable);

// Whether a value is that choice, whatever its letter case.
bool matches(const char* value, const char* lower_case);

// Finds the value of `variable` among `choices`, whatever its letter case. The default is the
// first.
Status read_choice(const char* variable, const char* const* choices, size_t n_choices,
                   size_t* chosen);

// Leaves `*value` as it is if `variable` is unset.
Status read_number(const char* variable, uint64_t least, uint64_t most, uint64_t* value);

// Adds `name` to a comma-separated list.
void append_name(char* list, size_t size, const char* name);

}  // namespace sheaf
