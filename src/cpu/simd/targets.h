// The Highway targets that get kernels. Include this before any Highway header.
#pragma once

// Later releases of Highway have a second NEON target, without AES, and for some compilers only
// that. While its name is not defined, the preprocessor reads it as 0.
#define SHEAF_NEON (HWY_NEON_WITHOUT_AES != 0 ? HWY_NEON_WITHOUT_AES : HWY_NEON)

// Later x86 targets add nothing that a reduction uses, and SVE vectors cannot be array elements.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | SHEAF_NEON | HWY_EMU128 | HWY_SCALAR) | SHEAF_SKIPPED_TARGETS)

#include "config.h"

// Sanitised kernels are slow to build, and a race shows just as well in the scalar ones.
#if defined(__SANITIZE_THREAD__) && defined(__x86_64__) && !defined(__SSE4_1__)
#define SHEAF_SKIPPED_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#else
#define SHEAF_SKIPPED_TARGETS 0
#endif

// Highway's assertions would need its library, of which Debian has no static build.
#define HWY_IS_DEBUG_BUILD 0

#include <hwy/detect_targets.h>

#ifdef HWY_NEON_WITHOUT_AES
#define SHEAF_CHOOSE_NEON HWY_CHOOSE_NEON_WITHOUT_AES
#else
#define HWY_NEON_WITHOUT_AES 0
#define SHEAF_CHOOSE_NEON HWY_CHOOSE_NEON
#endif

// The address of `name` in the namespace of a SIMD target, or nullptr if that was not compiled.
#define SHEAF_FOR_TARGET(target, name)            \
  ((target) == HWY_AVX3   ? HWY_CHOOSE_AVX3(name) \
   : (target) == HWY_AVX2 ? HWY_CHOOSE_AVX2(name) \
   : (target) == HWY_SSE4 ? HWY_CHOOSE_SSE4(name) \
                          : SHEAF_CHOOSE_NEON(name))

#if (HWY_ARCH_X86_64 || HWY_ARCH_ARM_A64) && SHEAF_SKIPPED_TARGETS == 0 && \
    !defined(HWY_COMPILE_ONLY_SCALAR) && (HWY_TARGETS & ~(HWY_EMU128 | HWY_SCALAR)) == 0
#error "With this compiler, this release of Highway has no SIMD target that Sheaf knows"
#endif
