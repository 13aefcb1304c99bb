// How a GPU thread multiplies 128 bits by a coefficient of GF(2^8).
//
// A byte is cut into fields of 3, 3 and 2 bits. The products for one field are at most 8 bytes,
// which fit two registers, and the permute instruction looks up four at once.
#pragma once

#include <sheaf/kernel/pack.h>

#include "erasure/galois.h"
#include "gpu/runtime/vendor/device.h"

namespace sheaf::kernel::galois {

struct Tables {
  uint32_t low[2];
  uint32_t middle[2];
  uint32_t high;
};

SHEAF_INLINE Tables tables_of(uint8_t coefficient) {
  uint32_t powers[8];  // the coefficient times each power of two
  SHEAF_UNROLL
  for (uint32_t& power : powers) {
    power = coefficient;
    coefficient = twice(coefficient);
  }
  const auto four = [&](int bit) {
    return powers[bit] * 0x01000100 ^ powers[bit + 1] * 0x01010000;
  };
  return {{four(0), four(0) ^ powers[2] * 0x01010101},
          {four(3), four(3) ^ powers[5] * 0x01010101},
          four(6)};
}

// With a selector in each nibble, two words' fields share a selector word. The products then come
// out with the two words' bytes in turn, and sums stay that way until they are stored.

SHEAF_DEVICE void select(NibbleSelectors, uint32_t a, uint32_t b, uint32_t* selectors) {
  selectors[0] = a | b << 4;
  selectors[1] = selectors[0] >> 16;
}
SHEAF_DEVICE void select(ByteSelectors, uint32_t a, uint32_t b, uint32_t* selectors) {
  selectors[0] = a;
  selectors[1] = b;
}

template <class Kind>
SHEAF_DEVICE Pack permuted(Kind kind, const Pack& pack, uint32_t first, uint32_t second) {
  return {{vendor::permute(kind, pack.at[0], pack.at[1], first),
           vendor::permute(kind, pack.at[0], pack.at[1], second),
           vendor::permute(kind, pack.at[2], pack.at[3], first),
           vendor::permute(kind, pack.at[2], pack.at[3], second)}};
}

// Between the order of memory and that of sums, which for byte selectors is the same.
template <class Kind>
SHEAF_DEVICE Pack to_sum(Kind kind, const Pack& pack) {
  return permuted(kind, pack, 0x5140, 0x7362);
}
template <class Kind>
SHEAF_DEVICE Pack from_sum(Kind kind, const Pack& sum) {
  return permuted(kind, sum, 0x6420, 0x7531);
}
SHEAF_DEVICE Pack to_sum(ByteSelectors, const Pack& pack) { return pack; }
SHEAF_DEVICE Pack from_sum(ByteSelectors, const Pack& sum) { return sum; }

// A pack that is cut into its fields, ready for any number of coefficients.
template <class Kind = vendor::Selectors>
class Operand {
 public:
  static SHEAF_DEVICE Pack to_sum(const Pack& pack) { return galois::to_sum(Kind{}, pack); }
  static SHEAF_DEVICE Pack from_sum(const Pack& sum) { return galois::from_sum(Kind{}, sum); }

  SHEAF_DEVICE explicit Operand(const Pack& pack) {
    SHEAF_UNROLL
    for (int i = 0; i < 4; i += 2) {
      const uint32_t a = pack.at[i];
      const uint32_t b = pack.at[i + 1];
      select(Kind{}, a & 0x07070707, b & 0x07070707, low_ + i);
      select(Kind{}, a >> 3 & 0x07070707, b >> 3 & 0x07070707, middle_ + i);
      select(Kind{}, a >> 6 & 0x03030303, b >> 6 & 0x03030303, high_ + i);
    }
  }

  SHEAF_DEVICE void add_product(const Tables& tables, Pack& sum) const {
    SHEAF_UNROLL
    for (int i = 0; i < 4; ++i) {
      sum.at[i] ^= vendor::permute(Kind{}, tables.low[0], tables.low[1], low_[i]) ^
                   vendor::permute(Kind{}, tables.middle[0], tables.middle[1], middle_[i]) ^
                   vendor::permute(Kind{}, tables.high, 0, high_[i]);
    }
  }

 private:
  uint32_t low_[4];
  uint32_t middle_[4];
  uint32_t high_[4];
};

}  // namespace sheaf::kernel::galois
