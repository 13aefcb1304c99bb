// GFNI's affine instruction, which Highway 1.0 lacks. The tests put a model in this file's place.
#pragma once

#include <cpuid.h>

// Multiplies each byte of `x` by the 8-by-8 bit matrix in the same 64-bit lane of `matrices`.
// Assembly, since the intrinsic would need a further target attribute on all that calls it.
#define SHEAF_GFNI_AFFINE(result, x, matrices) \
  asm("vgf2p8affineqb $0, %2, %1, %0" : "=v"(result) : "v"(x), "v"(matrices))

namespace sheaf::cpu {

inline bool has_gfni() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_GFNI) != 0;
}

}  // namespace sheaf::cpu
