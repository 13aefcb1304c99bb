// GF(2^8) with the polynomial 0x11D, for every back end.
#pragma once

#include <sheaf/kernel/vendor.h>

namespace sheaf::kernel::galois {

SHEAF_INLINE constexpr uint8_t twice(uint8_t x) {
  return static_cast<uint8_t>(x << 1 ^ ((x & 0x80) != 0 ? 0x1D : 0));
}

SHEAF_INLINE constexpr uint8_t product(uint8_t a, uint8_t b) {
  uint8_t sum = 0;
  for (; b != 0; b >>= 1, a = twice(a)) sum ^= (b & 1) != 0 ? a : 0;
  return sum;
}

}  // namespace sheaf::kernel::galois
