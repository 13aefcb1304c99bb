// The coding loop, included once for scalars and once for each SIMD target, inside its namespace.
//
// That namespace has the vector type Bytes, its kVectorBytes, and the primitives load_bytes, put,
// fence_streams, bit_xor, bit_or and is_zero. A Multiplier is a way to multiply by a coefficient:
// it has a Table for each, `split` does to an operand what all coefficients share, and
// `add_product` does the rest.

// Two vectors or more, so that each table that is loaded is used twice, and a whole cache line.
constexpr size_t kStepVectors = kVectorBytes == 1 ? 4 : 2;
constexpr size_t kStepBytes = kStepVectors * kVectorBytes;
constexpr size_t kCodingLookAhead = 384;

using Step = Bytes[kStepVectors];

// A step that is short, at either end.
struct Partial {
  size_t bytes;
};

// What the first row is: any coefficients, or all ones.
struct AnyRow {};
struct RowOfOnes {};

SHEAF_LANES_INLINE void load_step(Cached, const uint8_t* address, Step& step) {
  SHEAF_UNROLL
  for (size_t v = 0; v < kStepVectors; ++v) step[v] = load_bytes(address + v * kVectorBytes);
}
SHEAF_LANES_INLINE void load_step(Streamed, const uint8_t* address, Step& step) {
  SHEAF_UNROLL
  for (size_t line = 0; line < kStepBytes; line += 64)
    __builtin_prefetch(address + kCodingLookAhead + line);
  load_step(Cached{}, address, step);
}
SHEAF_LANES_INLINE void load_step(Partial part, const uint8_t* address, Step& step) {
  uint8_t padded[kStepBytes] = {};
  std::memcpy(padded, address, part.bytes);
  load_step(Cached{}, padded, step);
}

template <class Traffic>
SHEAF_LANES_INLINE void store_step(Traffic traffic, const Step& step, uint8_t* address) {
  SHEAF_UNROLL
  for (size_t v = 0; v < kStepVectors; ++v) put(traffic, step[v], address + v * kVectorBytes);
}
SHEAF_LANES_INLINE void store_step(Partial part, const Step& step, uint8_t* address) {
  uint8_t padded[kStepBytes];
  store_step(Cached{}, step, padded);
  std::memcpy(address, padded, part.bytes);
}

template <class Multiplier>
SHEAF_LANES_INLINE Bytes product(const Sweep& sweep, size_t row, size_t j, Bytes x) {
  const auto table =
      Multiplier::load(Multiplier::tables(*sweep.task->plan) + sweep.row_starts[row] + j);
  return Multiplier::add_product(bit_xor(x, x), table, Multiplier::split(x));
}

// Whether damage to that one shard accounts for all of a step's syndromes.
template <class Multiplier, size_t kRows>
SHEAF_LANES_INLINE bool explains(const Sweep& sweep, sheaf_verdict_t shard,
                                 const uint8_t (&syndromes)[kRows][kStepBytes]) {
  for (size_t at = 0; at < kStepBytes; at += kVectorBytes) {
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
template <class Multiplier, size_t kRows>
__attribute__((noinline)) void judge(const Sweep& sweep,
                                     const uint8_t (&syndromes)[kRows][kStepBytes]) {
  const sheaf_verdict_t so_far = __atomic_load_n(sweep.verdict, __ATOMIC_RELAXED);
  sheaf_verdict_t finding = sweep.task->effect == Effect::kLocate ? so_far : SHEAF_VERDICT_DAMAGED;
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

// The sums of one step, a row for each output.
template <class Multiplier, size_t kRows, class FirstRow>
class Sums {
 public:
  SHEAF_LANES_INLINE explicit Sums(const Sweep& sweep)
      : sweep_(sweep),
        inputs_(sweep.task->shards.pointers),
        inputs_end_(inputs_ + sweep.task->n_inputs),
        column_step_(sweep.task->column_step),
        effect_(sweep.task->effect) {
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      tables_[row] = Multiplier::tables(*sweep.task->plan) + sweep.row_starts[row];
    }
  }

  template <class Reading, class Writing>
  SHEAF_LANES_INLINE void run(Reading reading, Writing writing, size_t offset) const {
    Step sums[kRows];
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      SHEAF_UNROLL
      for (Bytes& sum : sums[row]) sum = zero_bytes();
      if (effect_ != Effect::kStore) load_step(reading, sweep_.outputs[row] + offset, sums[row]);
    }
    size_t column = 0;
    const void* const* input = inputs_;
    do {
      Step operands;
      load_step(reading, static_cast<const uint8_t*>(*input) + offset, operands);
      add_input(operands, column, sums);
      column += column_step_;
    } while (++input != inputs_end_);

    if (effect_ > Effect::kAdd) return check(sums);
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row)
      store_step(writing, sums[row], sweep_.outputs[row] + offset);
  }

 private:
  using Parts = typename Multiplier::Parts[kStepVectors];

  SHEAF_LANES_INLINE void add_input(const Step& operands, size_t column,
                                    Step (&sums)[kRows]) const {
    Parts parts;
    SHEAF_UNROLL
    for (size_t v = 0; v < kStepVectors; ++v) parts[v] = Multiplier::split(operands[v]);
    add_row(FirstRow{}, operands, parts, tables_[0] + column, sums[0]);
    SHEAF_UNROLL
    for (size_t row = 1; row < kRows; ++row)
      add_row(AnyRow{}, operands, parts, tables_[row] + column, sums[row]);
  }

  static SHEAF_LANES_INLINE void add_row(AnyRow, const Step&, const Parts& parts,
                                         const typename Multiplier::Table* table, Step& sums) {
    const auto loaded = Multiplier::load(table);
    SHEAF_UNROLL
    for (size_t v = 0; v < kStepVectors; ++v)
      sums[v] = Multiplier::add_product(sums[v], loaded, parts[v]);
  }
  static SHEAF_LANES_INLINE void add_row(RowOfOnes, const Step& operands, const Parts&,
                                         const typename Multiplier::Table*, Step& sums) {
    SHEAF_UNROLL
    for (size_t v = 0; v < kStepVectors; ++v) sums[v] = bit_xor(sums[v], operands[v]);
  }

  SHEAF_LANES_INLINE void check(const Step (&sums)[kRows]) const {
    Bytes any = zero_bytes();
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      SHEAF_UNROLL
      for (const Bytes& sum : sums[row]) any = bit_or(any, sum);
    }
    if (__builtin_expect(is_zero(any), 1)) return;
    uint8_t syndromes[kRows][kStepBytes];
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) store_step(Cached{}, sums[row], syndromes[row]);
    judge<Multiplier>(sweep_, syndromes);
  }

  const Sweep& sweep_;
  const void* const* const inputs_;
  const void* const* const inputs_end_;
  const size_t column_step_;
  const Effect effect_;
  const typename Multiplier::Table* tables_[kRows];
};

// Takes as many whole steps as fit before `end`, and returns where it stopped.
template <class S, class Reading, class Writing>
__attribute__((noinline)) size_t code_steps(const Sweep& sweep, size_t offset, size_t end) {
  const S sums(sweep);
  for (; offset + kStepBytes <= end; offset += kStepBytes) sums.run(Reading{}, Writing{}, offset);
  return offset;
}

template <class S>
__attribute__((noinline)) void code_part(const Sweep& sweep, size_t offset, size_t bytes) {
  if (bytes != 0) S(sweep).run(Partial{bytes}, Partial{bytes}, offset);
}

template <class S>
void code_range(const Sweep& sweep, size_t offset, size_t end, Traffic traffic) {
  const auto skew_of = [&](size_t row) {
    return reinterpret_cast<uintptr_t>(sweep.outputs[row] + offset) % kStepBytes;
  };
  if (traffic == Traffic::kStreamed && end - offset >= kCodingLookAhead + 2 * kStepBytes) {
    // Streaming stores need every output aligned, and gain nothing on lines that were just read.
    bool streams = sweep.task->effect == Effect::kStore;
    for (size_t row = 1; row < sweep.pass.n_rows; ++row)
      streams = streams && skew_of(row) == skew_of(0);
    const size_t head = (kStepBytes - skew_of(0)) % kStepBytes;
    code_part<S>(sweep, offset, head);
    const auto steps =
        streams ? code_steps<S, Streamed, Streamed> : code_steps<S, Streamed, Cached>;
    offset = steps(sweep, offset + head, end - kCodingLookAhead);
    if (streams) fence_streams();
  }
  offset = code_steps<S, Cached, Cached>(sweep, offset, end);
  code_part<S>(sweep, offset, end - offset);
}

template <class Multiplier, class FirstRow>
constexpr CodingKernel kRangeKernels[Pass::kMostRows] = {
    code_range<Sums<Multiplier, 1, FirstRow>>, code_range<Sums<Multiplier, 2, FirstRow>>,
    code_range<Sums<Multiplier, 3, FirstRow>>, code_range<Sums<Multiplier, 4, FirstRow>>};

template <class Multiplier>
void code_sweep(const Sweep& sweep, size_t offset, size_t end, Traffic traffic) {
  const CodingKernel* kernels = sweep.starts_with_ones ? kRangeKernels<Multiplier, RowOfOnes>
                                                       : kRangeKernels<Multiplier, AnyRow>;
  kernels[sweep.pass.n_rows - 1](sweep, offset, end, traffic);
}
