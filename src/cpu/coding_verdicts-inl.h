// What the coding loop does with syndromes that are not zero. Included by coding-inl.h.

template <class Multiplier>
SHEAF_LANES_INLINE Bytes product(const Sweep& sweep, size_t row, size_t j, Bytes x) {
  const auto* table = Multiplier::tables(*sweep.task->plan) + sweep.row_starts[row] + j;
  Bytes sum = zero_bytes();
  for (size_t p = 0; p < Multiplier::kParts; ++p) {
    sum = bit_xor(sum, Multiplier::times(Multiplier::load(table, p), Multiplier::part(x, p)));
  }
  return sum;
}

// Whether damage to that one shard accounts for all of a step's syndromes.
template <class Multiplier, size_t kRows, size_t kBytes>
SHEAF_LANES_INLINE bool explains(const Sweep& sweep, sheaf_verdict_t shard,
                                 const uint8_t (&syndromes)[kRows][kBytes]) {
  for (size_t at = 0; at < kBytes; at += kVectorBytes) {
    const Bytes first = load_bytes(syndromes[0] + at);
    for (size_t row = 0; row < kRows; ++row) {
      Bytes rest = load_bytes(syndromes[row] + at);
      if (static_cast<uint32_t>(shard) < sweep.inputs()) {
        rest = bit_xor(product<Multiplier>(sweep, 0, shard, rest),
                       product<Multiplier>(sweep, row, shard, first));
      }
      if (shard != sweep.parity_shard(row) && !is_zero(rest)) return false;
    }
  }
  return true;
}

// For a step whose syndromes are not all zero. The verdict orders nothing else, so it is relaxed.
template <class Multiplier, size_t kRows, size_t kBytes>
__attribute__((noinline)) void judge(const Sweep& sweep,
                                     const uint8_t (&syndromes)[kRows][kBytes]) {
  const sheaf_verdict_t so_far = __atomic_load_n(sweep.verdict, __ATOMIC_RELAXED);
  sheaf_verdict_t finding = sweep.effect == Effect::kLocate ? so_far : SHEAF_VERDICT_DAMAGED;
  for (size_t at = 0; finding == SHEAF_VERDICT_INTACT; ++at) {
    uint8_t column[kRows];
    uint8_t any = 0;
    for (size_t row = 0; row < kRows; ++row) any |= column[row] = syndromes[row][at];
    if (any != 0) finding = galois::suspect(sweep, column);
  }
  if (finding >= 0 && !explains<Multiplier>(sweep, finding, syndromes))
    finding = SHEAF_VERDICT_DAMAGED;
  if (finding == so_far) return;
  galois::add_finding(finding, [&](sheaf_verdict_t from, sheaf_verdict_t to) {
    __atomic_compare_exchange_n(sweep.verdict, &from, to, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return from;
  });
}
