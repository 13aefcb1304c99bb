// How verify and locate reach a verdict, for every back end.
//
// A syndrome is what a parity shard holds, XOR what it should. Damage to a parity shard shows in
// its own syndrome alone. Damage to data shard j shows in all, in the ratios of column j, and the
// first two rows are chosen so that their ratio tells every column apart.
#pragma once

#include "erasure/galois.h"

namespace sheaf::kernel::galois {

// Names the one shard that could explain one byte's syndromes, which are not all zero. `rows` has
// inputs(), coefficient(row, j) and parity_shard(row).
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

// Whether damage to that one shard accounts for every byte of the syndromes.
SHEAF_CALLS_ANYTHING
template <class Rows, class Syndromes>
SHEAF_INLINE bool explains(const Rows& rows, sheaf_verdict_t shard, const Syndromes& syndromes) {
  const bool is_data = static_cast<uint32_t>(shard) < rows.inputs();
  bool all = true;
  SHEAF_UNROLL
  for (size_t row = 0; row < Syndromes::kRows; ++row) {
    all = all && (is_data ? syndromes.has_ratio_of(shard, row)
                          : shard == rows.parity_shard(row) || syndromes.is_clear(row));
  }
  return all;
}

// Adds what some bytes' syndromes show to a verdict that many threads share. They are not all zero.
// A verdict only ever moves from intact to a shard to damaged, so the threads' order does not
// matter.
//
// `syndromes` has these members:
//   first_column(bytes)   each row's byte, at some position where they are not all zero
//   is_clear(row)         whether every byte of that row is zero
//   has_ratio_of(j, row)  whether that row is to row 0 as their coefficients in column j are
// `verdict` has load(), and swap(from, to): a compare-and-swap, which returns the value that it
// found.
SHEAF_CALLS_ANYTHING
template <class Rows, class Syndromes, class Verdict>
SHEAF_INLINE void judge(const Rows& rows, bool locates, const Syndromes& syndromes,
                        Verdict verdict) {
  const sheaf_verdict_t so_far = verdict.load();
  sheaf_verdict_t finding = locates ? so_far : SHEAF_VERDICT_DAMAGED;
  if (finding == SHEAF_VERDICT_INTACT) {
    uint8_t column[Syndromes::kRows];
    syndromes.first_column(column);
    finding = suspect(rows, column);
  }
  if (finding >= 0 && !explains(rows, finding, syndromes)) finding = SHEAF_VERDICT_DAMAGED;
  if (finding == so_far) return;
  const sheaf_verdict_t before = verdict.swap(SHEAF_VERDICT_INTACT, finding);
  if (before != SHEAF_VERDICT_INTACT && before != finding)
    verdict.swap(before, SHEAF_VERDICT_DAMAGED);
}

}  // namespace sheaf::kernel::galois
