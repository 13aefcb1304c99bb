// What the coding loop does with syndromes that are not zero.
#include "cpu/coding/short-inl.h"
#include "erasure/verdicts.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

// One step's syndromes, as galois::judge takes them. That is compiled for no one target, so it
// cannot force these members inline.
template <class Multiplier, size_t kRowCount, size_t kBytes>
struct StepSyndromes {
  static constexpr size_t kRows = kRowCount;

  void first_column(uint8_t (&column)[kRows]) const {
    uint8_t any = 0;
    for (size_t at = 0; any == 0; ++at) {
      for (size_t row = 0; row < kRows; ++row) any |= column[row] = bytes[row][at];
    }
  }

  bool is_clear(size_t row) const {
    Bytes any = zero_bytes();
    for (size_t at = 0; at < kBytes; at += kVectorBytes)
      any = bit_or(any, load_bytes(bytes[row] + at));
    return is_zero(any);
  }

  bool has_ratio_of(size_t j, size_t row) const {
    Bytes any = zero_bytes();
    for (size_t at = 0; at < kBytes; at += kVectorBytes) {
      any = bit_or(any, bit_xor(product(sweep.coefficient(0, j), bytes[row] + at),
                                product(sweep.coefficient(row, j), bytes[0] + at)));
    }
    return is_zero(any);
  }

  static HWY_INLINE Bytes product(uint8_t coefficient, const uint8_t* vector) {
    const auto* table = &kTables<typename Multiplier::Table>[coefficient];
    Bytes sum = zero_bytes();
    for (size_t p = 0; p < Multiplier::kParts; ++p) {
      const Bytes part = Multiplier::part(load_bytes(vector), p);
      sum = bit_xor(sum, Multiplier::times(Multiplier::load(table, p), part));
    }
    return sum;
  }

  const Sweep& sweep;
  const uint8_t (&bytes)[kRows][kBytes];
};

template <class Multiplier, size_t kRows, size_t kBytes>
__attribute__((noinline)) void judge_step(const Sweep& sweep,
                                          const uint8_t (&syndromes)[kRows][kBytes]) {
  kernel::galois::judge(sweep, sweep.effect == Effect::kLocate,
                        StepSyndromes<Multiplier, kRows, kBytes>{sweep, syndromes},
                        SharedVerdict{sweep.verdict});
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::coding
HWY_AFTER_NAMESPACE();
