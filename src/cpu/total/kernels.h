// The kernels of exact totals. Each turns a run of elements into float64 terms.
#pragma once

#include "cpu/total/bins.h"

namespace sheaf::cpu {

struct TermRun {
  // The terms of one step of the widest kernel.
  static constexpr size_t kMinCount = 16;

  const uint8_t* x;
  const uint8_t* y;
  size_t count;
  size_t ahead;  // by how many bytes to prefetch
};

// Bounds on the biased exponents of the terms that are not zero. With none, `min` is above `max`.
struct Exponents {
  uint32_t min;
  uint32_t max;
};

struct TotalKernels {
  static constexpr uint32_t kMaxSlices = 4;
  // For each slice: the sum over the even terms, and that over the odd ones.
  using Sums = int64_t[kMaxSlices][2];
  // The sums mean nothing unless the window turns out to suit the exponents.
  using Slice = Exponents (*)(const TermRun&, total::Window, Sums&);

  struct OfTerms {
    // By the number of slices. With none, it only finds the exponents. The scalar ones are nullptr.
    Slice slice[kMaxSlices + 1];
    // Even terms go to the first bins, and odd ones to the second. One that is not finite adds
    // nonsense.
    Exponents (*bin)(const TermRun&, Bins (&)[2]);
    double (*term)(const TermRun&, size_t i);  // only the scalar kernels have it
  };

  OfTerms of[total::kElementCount][2];  // by whether the terms are products
};

const TotalKernels& scalar_total_kernels();
// `target` is one of Highway's that has reduction kernels.
const TotalKernels* simd_total_kernels(int64_t target);

}  // namespace sheaf::cpu
