// Every coefficient of GF(2^8), in the forms that processors multiply by.
#pragma once

#include <array>

#include "erasure/galois.h"

namespace sheaf::cpu {

struct alignas(32) NibbleTables {
  static constexpr NibbleTables of(uint8_t coefficient) {
    NibbleTables tables{};
    for (uint8_t nibble = 0; nibble < 16; ++nibble) {
      tables.low[nibble] = kernel::galois::product(coefficient, nibble);
      tables.high[nibble] = kernel::galois::product(coefficient, nibble << 4);
    }
    return tables;
  }

  uint8_t low[16];   // the coefficient's products with 0 to 15
  uint8_t high[16];  // and with those times 16
};

// As GFNI's affine instruction takes it: byte 7 - i has the bits of the operand whose parity is bit
// i of the product.
struct BitMatrix {
  static constexpr BitMatrix of(uint8_t coefficient) {
    uint64_t bits = 0;
    for (int from = 0; from < 8; ++from, coefficient = kernel::galois::twice(coefficient)) {
      for (int to = 0; to < 8; ++to)
        bits |= uint64_t{coefficient >> to & 1U} << (8 * (7 - to) + from);
    }
    return {bits};
  }

  uint64_t bits;
};

// By coefficient.
template <class Table>
inline constexpr std::array<Table, 256> kTables = [] {
  std::array<Table, 256> tables{};
  for (size_t c = 0; c < tables.size(); ++c) tables[c] = Table::of(static_cast<uint8_t>(c));
  return tables;
}();

}  // namespace sheaf::cpu
