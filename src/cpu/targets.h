// The Highway targets that get kernels. Include this before any Highway header.
#pragma once

// Later x86 targets add nothing that a reduction uses, and SVE vectors cannot be array elements.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR) | SHEAF_SKIPPED_TARGETS)

#include "config.h"

// Sanitised kernels are slow to build, and a race shows just as well in the scalar ones.
#if defined(__SANITIZE_THREAD__) && defined(__x86_64__) && !defined(__SSE4_1__)
#define SHEAF_SKIPPED_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#elif SHEAF_SANITIZED
#define SHEAF_SKIPPED_TARGETS (HWY_AVX3 | HWY_SSE4)
#else
#define SHEAF_SKIPPED_TARGETS 0
#endif

#include <hwy/detect_targets.h>
