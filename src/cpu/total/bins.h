// For terms that are too far apart to be sliced: a bin for each sign and limb, to which a term
// takes a single addition of 128 bits, and no branch.
#pragma once

#include "core/total.h"

namespace sheaf::cpu {

struct Bins {
  // A term's digits, moved to their place above the bin's limb, are split after this many bits.
  static constexpr uint32_t kLowBits = 42;
  static constexpr uint64_t kLowMask = (uint64_t{1} << kLowBits) - 1;
  static constexpr size_t kMaxTerms = size_t{1} << (63 - kLowBits);
  static constexpr uint32_t kPerSign = 64;

  // Calls `add(word, amount)` with all that the bins hold.
  template <class Add>
  void read(Add add) const {
    for (uint32_t limb = 0; limb < kPerSign; ++limb) {
      for (uint32_t half = 0; half < 2; ++half) {
        const auto sum = static_cast<int64_t>(halves[limb][half] - halves[kPerSign + limb][half]);
        if (sum != 0) total::add_at(32 * limb + half * kLowBits, sum, add);
      }
    }
  }

  // The index is a term's sign and position, over 32.
  alignas(16) uint64_t halves[2 * kPerSign][2];
};

}  // namespace sheaf::cpu
