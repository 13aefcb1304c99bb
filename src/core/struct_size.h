// The rule for public structs that begin with their `size`, which shows a caller who has not set
// it, or has another release's headers.
#pragma once

#include <cstdio>

namespace sheaf {

// Returns whether the size is right, and otherwise writes why not.
template <class Struct, size_t N>
bool has_valid_size(const Struct& given, const char* name, char (&why)[N]) {
  if (given.size == sizeof given) return true;
  std::snprintf(why, N, "%s->size is %zu; it must be sizeof *%s, here %zu", name, given.size, name,
                sizeof given);
  return false;
}

}  // namespace sheaf
