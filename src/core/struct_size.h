// The rule for public structs that begin with their `size`, so that they can grow at their end.
//
// A program that was built against an earlier release gives a shorter struct. The fields that it
// lacks read as 0, and are not written. A later one may give a longer struct, if it leaves the new
// fields 0.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace sheaf {

// Of each such struct, its size in the release that introduced it. That never changes.
template <class Struct>
struct FirstSize;
#define SHEAF_FIRST_SIZE(Struct, bytes)     \
  template <>                               \
  struct FirstSize<Struct> {                \
    static constexpr size_t kBytes = bytes; \
  }

// Returns whether the size is one that this release can serve, and otherwise writes why not.
template <class Struct, size_t N>
bool has_valid_size(const Struct& given, const char* name, char (&why)[N]) {
  constexpr size_t kLargest = 4096;  // a size beyond this was never set
  static_assert(FirstSize<Struct>::kBytes <= sizeof(Struct));
  if (given.size < FirstSize<Struct>::kBytes || given.size > kLargest) {
    std::snprintf(why, N, "%s->size is %zu; it must be sizeof *%s, here %zu", name, given.size,
                  name, sizeof given);
    return false;
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(&given);
  for (size_t i = sizeof given; i < given.size; ++i) {
    if (bytes[i] == 0) continue;
    std::snprintf(why, N,
                  "%s->size is %zu, and byte %zu is not 0; this release knows only %zu bytes", name,
                  given.size, i, sizeof given);
    return false;
  }
  return true;
}

// These two take a caller's struct whose size is valid.

template <class Struct>
Struct read_struct(const Struct* given) {
  Struct own{};
  std::memcpy(&own, given, std::min(given->size, sizeof own));
  return own;
}

template <class Struct>
void write_struct(Struct own, Struct* given) {
  own.size = given->size;
  std::memcpy(given, &own, std::min(given->size, sizeof own));
}

}  // namespace sheaf
