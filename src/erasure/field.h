// Arithmetic in GF(2^8) by logarithms, for work on matrices.
#pragma once

#include "erasure/galois.h"

namespace sheaf::erasure {

struct Logarithms {
  constexpr Logarithms() {
    uint8_t power = 1;
    for (unsigned exponent = 0; exponent < 255; ++exponent, power = kernel::galois::twice(power)) {
      powers[exponent] = powers[exponent + 255] = power;
      of[power] = static_cast<uint8_t>(exponent);
    }
  }

  uint8_t powers[2 * 255]{};
  uint8_t of[256]{};
};
inline constexpr Logarithms kLogs;

inline uint8_t power_of_two(unsigned exponent) { return kLogs.powers[exponent % 255]; }

inline uint8_t times(uint8_t a, uint8_t b) {
  return a == 0 || b == 0 ? 0 : kLogs.powers[kLogs.of[a] + kLogs.of[b]];
}

// `b` is not 0.
inline uint8_t over(uint8_t a, uint8_t b) {
  return a == 0 ? 0 : kLogs.powers[kLogs.of[a] + 255 - kLogs.of[b]];
}

}  // namespace sheaf::erasure
