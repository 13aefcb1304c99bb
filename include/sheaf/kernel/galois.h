// GF(2^8) with the polynomial 0x11D, and how a damaged shard is named. For every back end.
#pragma once

#include <sheaf/kernel/vendor.h>
#include <sheaf/sheaf.h>

namespace sheaf::kernel::galois {

SHEAF_INLINE constexpr uint8_t twice(uint8_t x) {
  return static_cast<uint8_t>(x << 1 ^ ((x & 0x80) != 0 ? 0x1D : 0));
}

SHEAF_INLINE constexpr uint8_t product(uint8_t a, uint8_t b) {
  uint8_t sum = 0;
  for (; b != 0; b >>= 1, a = twice(a)) sum ^= (b & 1) != 0 ? a : 0;
  return sum;
}

// A syndrome is what a parity shard holds, XOR what it should. Damage to a parity shard shows in
// its own syndrome alone. Damage to data shard j shows in all, in the ratios of column j, and the
// first two rows are chosen so that their ratio tells every column apart.
//
// This names the one shard that could explain one byte's syndromes, which are not all zero. The
// caller confirms it on the other rows and bytes. `rows` has inputs(), coefficient(row, j) and
// parity_shard(row).
template <class Rows, size_t kRows>
SHEAF_INLINE sheaf_verdict_t suspect(const Rows& rows, const uint8_t (&syndromes)[kRows]) {
  const uint8_t first = syndromes[0];
  const uint8_t second = syndromes[kRows > 1 ? 1 : 0];
  sheaf_verdict_t named = SHEAF_VERDICT_DAMAGED;
  if (first == 0 || second == 0) {
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      if (syndromes[row] != 0) named = rows.parity_shard(row);
    }
    return named;
  }
  for (uint32_t j = 0; j < rows.inputs(); ++j) {
    if (product(rows.coefficient(1, j), first) == product(rows.coefficient(0, j), second)) {
      named = static_cast<sheaf_verdict_t>(j);
    }
  }
  return named;
}

// Adds a finding to a verdict that many threads share. It only ever moves from intact to a shard to
// damaged, so the order of findings does not matter. `swap(from, to)` is a compare-and-swap on it,
// which gives the value that it found.
template <class Swap>
SHEAF_INLINE void add_finding(sheaf_verdict_t finding, Swap swap) {
  const sheaf_verdict_t before = swap(SHEAF_VERDICT_INTACT, finding);
  if (before != SHEAF_VERDICT_INTACT && before != finding) swap(before, SHEAF_VERDICT_DAMAGED);
}

}  // namespace sheaf::kernel::galois
