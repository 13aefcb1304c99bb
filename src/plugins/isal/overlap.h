// What ISA-L makes of buffers that overlap depends on its loops, so it gets such calls itself.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::isal {

inline uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

inline bool overlap(const void* a, const void* b, size_t len) {
  return address(a) - address(b) + (len - 1) < 2 * len - 1;
}

// Whether each output overlaps no input, and no other output.
inline bool are_apart(const void* const* inputs, size_t n_inputs, void* const* outputs,
                      size_t n_outputs, size_t len) {
  uintptr_t lowest = UINTPTR_MAX;
  uintptr_t highest = 0;
  bool overlaps = false;
  // Mostly the outputs lie together, and then one comparison clears a buffer.
  const auto check = [&](const void* buffer, size_t n_others) {
    if (address(buffer) >= highest + len || address(buffer) + len <= lowest) return;
    for (size_t i = 0; i < n_others; ++i) overlaps |= overlap(buffer, outputs[i], len);
  };
  for (size_t i = 0; i < n_outputs; ++i) {
    check(outputs[i], i);
    lowest = address(outputs[i]) < lowest ? address(outputs[i]) : lowest;
    highest = address(outputs[i]) > highest ? address(outputs[i]) : highest;
  }
  for (size_t j = 0; j < n_inputs; ++j) check(inputs[j], n_outputs);
  return !overlaps;
}

}  // namespace sheaf::isal
