#pragma once

#include <sheaf/kernel/custom.h>

#include "argmax.h"

// The larger value wins, and a NaN is the largest. A tie goes to the lower index.
struct ArgMax {
  using Element = Candidate;

  SHEAF_INLINE Candidate operator()(Candidate a, Candidate b) const {
    const bool a_is_nan = __builtin_isnan(a.value);
    const bool b_is_nan = __builtin_isnan(b.value);
    const bool is_tie = a.value == b.value || (a_is_nan && b_is_nan);
    const bool b_wins = is_tie ? b.index < a.index : b_is_nan || b.value > a.value;
    return b_wins ? b : a;
  }
};
