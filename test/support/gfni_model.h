// Stands in for src/cpu/coding/gfni.h: the affine instruction in software, as Intel's manual
// defines it.
#pragma once

#include <cstdint>
#include <cstring>

#define SHEAF_GFNI_AFFINE(result, x, matrices)                              \
  do {                                                                      \
    const auto operand = (x);                                               \
    ::sheaf::cpu::affine(&(result), &operand, &(matrices), sizeof operand); \
  } while (false)

namespace sheaf::cpu {

inline bool has_gfni() { return true; }

// Bit i of a result is the parity of the operand AND byte 7 - i of its 64-bit lane's matrix.
[[gnu::noinline]] inline void affine(void* result, const void* x, const void* matrices,
                                     size_t size) {
  for (size_t at = 0; at < size; ++at) {
    const uint8_t* matrix = static_cast<const uint8_t*>(matrices) + at / 8 * 8;
    int byte = 0;
    for (int i = 0; i < 8; ++i)
      byte |= __builtin_parity(matrix[7 - i] & static_cast<const uint8_t*>(x)[at]) << i;
    static_cast<uint8_t*>(result)[at] = static_cast<uint8_t>(byte);
  }
}

}  // namespace sheaf::cpu
