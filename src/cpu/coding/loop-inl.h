// The coding loop.
//
// A Multiplier is a way to multiply by a coefficient, as a sum over kParts parts of the operand:
// `part` cuts one out, `load` fetches the coefficient's table for it, and `times` applies that.
#include "cpu/coding/verdicts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

// The sums of one step, a row for each output.
template <class Multiplier, size_t kRowCount, class Form>
class Sums {
 public:
  static constexpr size_t kRows = kRowCount;

  HWY_INLINE explicit Sums(const Sweep& sweep)
      : sweep_(sweep),
        inputs_(sweep.task->list + sweep.first_input),
        inputs_end_(sweep.task->list + sweep.end_input),
        tables_(static_cast<const Table*>(sweep.tables)),
        effect_(sweep.effect) {}

  template <class Access>
  HWY_INLINE void run(Access access, size_t offset) const {
    Bytes sums[kRows][Access::kVectors];
    Reader<Access> reader{access, offset};
    add_inputs(Form{}, reader, sums);
    if (effect_ != Effect::kStore) {
      SHEAF_UNROLL
      for (size_t row = 0; row < kRows; ++row) {
        add_plain(Continue{}, reader.read(sweep_.outputs[row]), sums[row]);
      }
      if (effect_ != Effect::kAdd) return check(sums);
    }
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row)
      store_step(access, sums[row], sweep_.outputs[row] + offset);
  }

 private:
  using Table = typename Multiplier::Table;

  static HWY_INLINE void add(Start, Bytes& sum, Bytes x) { sum = in_register(x); }
  static HWY_INLINE void add(Continue, Bytes& sum, Bytes x) { sum = in_register(bit_xor(sum, x)); }

  template <class Access, size_t kVectors>
  HWY_INLINE void add_inputs(AnyRows, Reader<Access>& reader,
                             Bytes (&sums)[kRows][kVectors]) const {
    add_products<0>(Start{}, reader.read(*inputs_), tables_, sums);
    const Table* column = tables_ + kRows;
#pragma GCC unroll kUnrolledInputs
    for (const auto* input = inputs_ + 1; input != inputs_end_; ++input, column += kRows) {
      add_products<0>(Continue{}, reader.read(*input), column, sums);
    }
  }

  template <class Access, size_t kVectors>
  HWY_INLINE void add_inputs(FirstRowOnes, Reader<Access>& reader,
                             Bytes (&sums)[kRows][kVectors]) const {
    add_beside_ones(Start{}, reader.read(*inputs_), tables_, sums);
    const Table* column = tables_ + kRows;
#pragma GCC unroll kUnrolledInputs
    for (const auto* input = inputs_ + 1; input != inputs_end_; ++input, column += kRows) {
      add_beside_ones(Continue{}, reader.read(*input), column, sums);
    }
  }

  template <class Access, size_t kVectors>
  HWY_INLINE void add_inputs(PairedRows, Reader<Access>& reader,
                             Bytes (&sums)[kRows][kVectors]) const {
    add_pair(Start{}, reader, inputs_, tables_, sums);
    const auto* input = inputs_ + 2;
    const Table* column = tables_ + 2 * kRows;
#pragma GCC unroll kInputsPerTrip
    for (; input < inputs_end_ - 1; input += 2, column += 2 * kRows) {
      add_pair(Continue{}, reader, input, column, sums);
    }
    if (input != inputs_end_) add_products<0>(Continue{}, reader.read(*input), column, sums);
    SHEAF_UNROLL
    for (size_t i = 0; i < kRows / 2 * kVectors; ++i) {
      add(Continue{}, sums[i / kVectors][i % kVectors],
          sums[kRows / 2 + i / kVectors][i % kVectors]);
    }
  }

  template <class Stage, size_t kVectors>
  HWY_INLINE void add_beside_ones(Stage stage, One operand, const Table* column,
                                  Bytes (&sums)[kRows][kVectors]) const {
    add_plain(stage, operand, sums[0]);
    add_products<1>(stage, operand, column, sums);
  }

  template <class Stage, class Access, size_t kVectors>
  HWY_INLINE void add_pair(Stage stage, Reader<Access>& reader, const void* const* pair,
                           const Table* column, Bytes (&sums)[kRows][kVectors]) const {
    Two both{reader.read(pair[0]), reader.read(pair[1], 1)};
    add_products<0>(stage, both, column, sums);
    both.second.reread();
    add_products<kRows / 2>(Continue{}, both.second, column + kRows, sums);
  }

  template <class Stage, size_t kVectors>
  static HWY_INLINE void add_plain(Stage stage, One operand, Bytes (&sums)[kVectors]) {
    SHEAF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) add(stage, sums[v], operand.vector(v));
  }

  // A narrow step has registers for all parts at once. A wide one reads its input again for each.
  template <size_t kFirstRow, class Stage, class Operand, size_t kVectors>
  HWY_INLINE void add_products(Stage stage, Operand operand, const Table* column,
                               Bytes (&sums)[kRows][kVectors]) const {
    constexpr size_t kAtOnce = kVectors <= 2 ? Multiplier::kParts : 1;
    SHEAF_UNROLL
    for (size_t first = 0; first < Multiplier::kParts; first += kAtOnce, operand.reread()) {
      Bytes parts[kAtOnce][kVectors];
      const Table* columns[kAtOnce];
      SHEAF_UNROLL
      for (size_t p = 0; p < kAtOnce; ++p) {
        columns[p] = column = opaque(column);
        SHEAF_UNROLL
        for (size_t v = 0; v < kVectors; ++v)
          parts[p][v] = Multiplier::part(operand.vector(v), first + p);
      }
      SHEAF_UNROLL
      for (size_t row = kFirstRow; row < kRows; ++row) {
        SHEAF_UNROLL
        for (size_t p = 0; p < kAtOnce; ++p) {
          add_part(stage, columns[p] + row, first + p, parts[p], sums[row]);
        }
      }
    }
  }

  template <class Stage, size_t kVectors>
  static HWY_INLINE void add_part(Stage stage, const Table* table, size_t p,
                                  const Bytes (&parts)[kVectors], Bytes (&sums)[kVectors]) {
    const auto loaded = Multiplier::load(table, p);
    SHEAF_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const Bytes term = Multiplier::times(loaded, parts[v]);
      p == 0 ? add(stage, sums[v], term) : add(Continue{}, sums[v], term);
    }
  }

  template <size_t kVectors>
  HWY_INLINE void check(const Bytes (&sums)[kRows][kVectors]) const {
    Bytes any = zero_bytes();
    SHEAF_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i)
      any = bit_or(any, sums[i / kVectors][i % kVectors]);
    if (__builtin_expect(is_zero(any), 1)) return;
    uint8_t syndromes[kRows][sizeof sums[0]];
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) store_step(Cached{}, sums[row], syndromes[row]);
    judge_step<Multiplier>(sweep_, syndromes);
  }

  const Sweep& sweep_;
  const void* const* const inputs_;
  const void* const* const inputs_end_;
  const Table* const tables_;
  const Effect effect_;
};

// Takes as many whole steps as fit before `end`, and returns where it stopped.
template <class S, class Access>
__attribute__((noinline)) size_t code_steps(const Sweep& sweep, size_t offset, size_t end) {
  constexpr size_t kStep = Access::kVectors * kVectorBytes;
  const S sums(sweep);
  for (; offset + kStep <= end; offset += kStep) sums.run(Access{}, offset);
  return offset;
}

template <class S>
__attribute__((noinline)) void code_part(const Sweep& sweep, size_t offset, size_t bytes) {
  S(sweep).run(Partial{bytes}, offset);
}

template <class S>
void code_range(const Sweep& sweep, size_t offset, size_t end, Traffic traffic) {
  constexpr size_t kStep = Partial::kVectors * kVectorBytes;
  constexpr size_t kLine = std::min(kStep, kCacheLine);
  const auto skew_of = [&](size_t row) {
    return reinterpret_cast<uintptr_t>(sweep.outputs[row] + offset) % kLine;
  };
  // Streaming stores need every output aligned, and gain nothing on lines that were just read.
  bool streams = traffic == Traffic::kNonTemporal && sweep.effect == Effect::kStore &&
                 end - offset >= 2 * kStep;
  for (size_t row = 1; streams && row < S::kRows; ++row) streams = skew_of(row) == skew_of(0);
  if (streams) {
    const size_t head = (kLine - skew_of(0)) % kLine;
    if (head != 0) code_part<S>(sweep, offset, head);
    offset = code_steps<S, Ahead<NonTemporal>>(sweep, offset + head, end);
    fence_nontemporal();
  }
  if (!sweep.prefetches) offset = code_steps<S, Wide<S::kRows>>(sweep, offset, end);
  if (end - offset >= kStep) offset = code_steps<S, Ahead<Cached>>(sweep, offset, end);
  if (offset != end) code_part<S>(sweep, offset, end - offset);
}

template <class Multiplier, class Form, size_t... kRows>
CodingKernel kernel_for(size_t rows) {
  CodingKernel kernel = nullptr;
  ((kernel = rows == kRows ? code_range<Sums<Multiplier, kRows, Form>> : kernel), ...);
  return kernel;
}

// The paired form trades a multiplication for XORs and loads. That gains nothing for scalars, or
// with AVX-512, whose ternary XOR serves the plain form better.
constexpr bool kPairsRows = kVectorBytes != 1 && !kHasAvx512;

template <class Multiplier>
void code_sweep(const Sweep& sweep, size_t offset, size_t end, Traffic traffic) {
  using Paired = std::conditional_t<kPairsRows, PairedRows, AnyRows>;  // or never asked for
  const size_t rows = sweep.pass.n_rows;
  const CodingKernel kernel =
      sweep.form == RowForm::kPaired      ? kernel_for<Multiplier, Paired, 2, 3, 4>(rows)
      : sweep.form == RowForm::kFirstOnes ? kernel_for<Multiplier, FirstRowOnes, 1, 2, 3, 4>(rows)
                                          : kernel_for<Multiplier, AnyRows, 1, 2, 3, 4>(rows);
  kernel(sweep, offset, end, traffic);
}

template <class Multiplier>
constexpr CodingKernels make_kernels() {
  return {code_sweep<Multiplier>,
          {code_short<Multiplier, 1>, code_short<Multiplier, 2>, code_short<Multiplier, 3>,
           code_short<Multiplier, 4>, code_short_in_passes<Multiplier>},
          {code_column<Multiplier, 1>, code_column<Multiplier, 2>, code_column<Multiplier, 3>,
           code_column<Multiplier, 4>, code_short_in_passes<Multiplier>},
          kVectorBytes,
          64 * kVectorBytes,
          kPairsRows};
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::coding
HWY_AFTER_NAMESPACE();
