// The coding loop for short shards, where the work around the loop is what counts. It reads the
// caller's own arrays, and looks each table up as it goes.
#include "cpu/coding/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

// Which bytes of a step are new: all, or those that the step before has not reached. `stored` gives
// what a step that does not add leaves in an output. In place, the other bytes' inputs are gone.
struct AllBytes {
  static HWY_INLINE Bytes keep(Bytes x) { return x; }
  static HWY_INLINE Bytes stored(Bytes sum, const uint8_t*) { return sum; }
};
struct LastBytes {
  // Ones, then zeros, then ones again.
  struct Masks {
    constexpr Masks() {
      for (size_t at = 0; at < kVectorBytes; ++at) bytes[at] = bytes[2 * kVectorBytes + at] = 0xFF;
    }
    uint8_t bytes[3 * kVectorBytes] = {};
  };
  static HWY_INLINE Bytes mask_at(size_t offset) {
    static constexpr Masks kMasks;
    return load_bytes(kMasks.bytes + offset);
  }

  HWY_INLINE Bytes keep(Bytes x) const { return bit_and(x, mask_at(kVectorBytes + count)); }
  HWY_INLINE Bytes stored(Bytes sum, const uint8_t* output) const {
    return bit_or(keep(sum), bit_and(load_bytes(output), mask_at(count)));
  }

  size_t count;
};

template <class Multiplier, size_t kRows, size_t kVectors, class Form = AnyRows>
struct ShortStep {
  static constexpr size_t kPlainRows = std::is_same_v<Form, FirstRowOnes> ? 1 : 0;

  // An implicit one would be compiled for no target, and could not make NEON's vectors.
  HWY_INLINE ShortStep() {}  // NOLINT(modernize-use-equals-default)

  template <bool kStarts>
  HWY_INLINE void add_input(const uint8_t* column, size_t row_stride, const uint8_t* input) {
    SHEAF_UNROLL
    for (size_t v = 0; v != kPlainRows * kVectors; ++v) {
      const Bytes term = load_bytes(input + v * kVectorBytes);
      sums[0][v] = kStarts ? term : bit_xor(sums[0][v], term);
    }
    const typename Multiplier::Table* tables[kRows];
    SHEAF_UNROLL
    for (size_t row = kPlainRows; row < kRows; ++row)
      tables[row] = &kTables<typename Multiplier::Table>[column[row * row_stride]];
    SHEAF_UNROLL
    for (size_t p = 0; p < Multiplier::kParts; ++p) {
      Bytes parts[kVectors];
      SHEAF_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        parts[v] = Multiplier::part(load_bytes(input + v * kVectorBytes), p);
      SHEAF_UNROLL
      for (size_t row = kPlainRows; row < kRows; ++row) {
        const auto table = Multiplier::load(tables[row], p);
        SHEAF_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          const Bytes term = Multiplier::times(table, parts[v]);
          sums[row][v] = in_register(kStarts && p == 0 ? term : bit_xor(sums[row][v], term));
        }
      }
    }
  }

  template <class Added>
  HWY_INLINE void run(const sheaf_coefficients_t& matrix, const void* const* inputs,
                      void* const* outputs, size_t offset, bool adds, Added added) {
    const auto at = [offset](const void* shard) {
      return static_cast<const uint8_t*>(shard) + offset;
    };
    const uint8_t* column = matrix.first;
    add_input<true>(column, matrix.row_stride, at(*inputs));
    const auto* end = inputs + matrix.columns;
#pragma GCC unroll kInputsPerTrip
    for (++inputs; inputs != end; ++inputs)
      add_input<false>(column += matrix.column_stride, matrix.row_stride, at(*inputs));
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      uint8_t* output = static_cast<uint8_t*>(outputs[row]) + offset;
      if (adds) {
        SHEAF_UNROLL
        for (size_t v = 0; v < kVectors; ++v)
          sums[row][v] = bit_xor(added.keep(sums[row][v]), load_bytes(output + v * kVectorBytes));
      } else {
        sums[row][0] = added.stored(sums[row][0], output);
      }
      store_step(Cached{}, sums[row], output);
    }
  }

  Bytes sums[kRows][kVectors];
};

// RAID's P is such a row.
HWY_INLINE bool starts_with_ones(const sheaf_coefficients_t& matrix) {
  size_t j = 0;
  while (j < matrix.columns && matrix.first[j * matrix.column_stride] == 1) ++j;
  return j == matrix.columns;
}

// Takes as many whole steps as fit, and returns where it stopped.
template <class Multiplier, size_t kRows>
__attribute__((noinline)) size_t code_raid_steps(const sheaf_coefficients_t& matrix,
                                                 const void* const* inputs, void* const* outputs,
                                                 size_t len, bool adds) {
  constexpr size_t kVectors = kHasAvx512 || kRows == 1 ? 8 : 4;
  size_t offset = 0;
  for (; len - offset >= kVectors * kVectorBytes; offset += kVectors * kVectorBytes) {
    ShortStep<Multiplier, kRows, kVectors, FirstRowOnes>().run(matrix, inputs, outputs, offset,
                                                               adds, AllBytes{});
  }
  return offset;
}

template <class Multiplier, size_t kRows>
__attribute__((noinline)) sheaf_status_t code_short_steps(const sheaf_coefficients_t& matrix,
                                                          const void* const* inputs,
                                                          void* const* outputs, size_t len,
                                                          bool adds) {
  constexpr size_t kWidest = kHasAvx512 || kRows <= 2 ? 4 : 2;
  size_t offset = 0;
  if (kRows <= 2 && len >= 8 * kVectorBytes && starts_with_ones(matrix))
    offset =
        code_raid_steps<Multiplier, std::min<size_t>(kRows, 2)>(matrix, inputs, outputs, len, adds);
  for (; len - offset >= kWidest * kVectorBytes; offset += kWidest * kVectorBytes)
    ShortStep<Multiplier, kRows, kWidest>().run(matrix, inputs, outputs, offset, adds, AllBytes{});
  if (kWidest > 2 && len - offset >= 2 * kVectorBytes) {
    ShortStep<Multiplier, kRows, 2>().run(matrix, inputs, outputs, offset, adds, AllBytes{});
    offset += 2 * kVectorBytes;
  }
  // The last vector may overlap the one before.
  for (size_t count = 0; (count = std::min(len - offset, kVectorBytes)) != 0; offset += count) {
    ShortStep<Multiplier, kRows, 1>().run(matrix, inputs, outputs, offset + count - kVectorBytes,
                                          adds, LastBytes{count});
  }
  return SHEAF_OK;
}

// `len` is a vector or more. Exactly one needs so few registers that it is worth keeping apart.
template <class Multiplier, size_t kRows>
sheaf_status_t code_short(const sheaf_coefficients_t& matrix, const void* const* inputs,
                          void* const* outputs, size_t len, bool adds) {
  if (len != kVectorBytes)
    return code_short_steps<Multiplier, kRows>(matrix, inputs, outputs, len, adds);
  ShortStep<Multiplier, kRows, 1>().run(matrix, inputs, outputs, 0, adds, AllBytes{});
  return SHEAF_OK;
}

// One input, whose tables and outputs stay in registers.
template <class Multiplier, size_t kRows>
class Column {
 public:
  HWY_INLINE Column(const sheaf_coefficients_t& matrix, const void* input, void* const* outputs)
      : input_(static_cast<const uint8_t*>(input)) {
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      outputs_[row] = static_cast<uint8_t*>(outputs[row]);
      SHEAF_UNROLL
      for (size_t p = 0; p < Multiplier::kParts; ++p)
        tables_[row][p] =
            Multiplier::load(&kTables<Table>[matrix.first[row * matrix.row_stride]], p);
    }
  }

  template <bool kAdds>
  HWY_INLINE void run(size_t len) const {
    size_t offset = 0;
#pragma GCC unroll 2
    for (; offset + kVectorBytes <= len; offset += kVectorBytes) step<kAdds>(offset, AllBytes{});
    if (offset != len) step<kAdds>(len - kVectorBytes, LastBytes{len - offset});
  }

 private:
  using Table = typename Multiplier::Table;

  // Every load comes before the stores, which at page-aligned outputs would seem to overlap them.
  template <bool kAdds, class Added>
  HWY_INLINE void step(size_t offset, Added added) const {
    const Bytes x = load_bytes(input_ + offset);
    Bytes sums[kRows];
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      sums[row] = Multiplier::times(tables_[row][0], Multiplier::part(x, 0));
      SHEAF_UNROLL
      for (size_t p = 1; p != Multiplier::kParts; ++p)
        sums[row] = bit_xor(sums[row], Multiplier::times(tables_[row][p], Multiplier::part(x, p)));
      sums[row] = kAdds ? bit_xor(added.keep(sums[row]), load_bytes(outputs_[row] + offset))
                        : added.stored(sums[row], outputs_[row] + offset);
    }
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row) put(Cached{}, sums[row], outputs_[row] + offset);
  }

  decltype(Multiplier::load(nullptr, 0)) tables_[kRows][Multiplier::kParts] = {};
  const uint8_t* input_;
  uint8_t* outputs_[kRows] = {};
};

template <class Multiplier, size_t kRows>
sheaf_status_t code_column(const sheaf_coefficients_t& matrix, const void* const* inputs,
                           void* const* outputs, size_t len, bool adds) {
  const Column<Multiplier, kRows> column(matrix, *inputs, outputs);
  adds ? column.template run<true>(len) : column.template run<false>(len);
  return SHEAF_OK;
}

template <class Multiplier>
sheaf_status_t code_short_in_passes(const sheaf_coefficients_t& matrix, const void* const* inputs,
                                    void* const* outputs, size_t len, bool adds) {
  static constexpr ShortKernel kKernels[][Pass::kMaxRows] = {
      {code_short<Multiplier, 1>, code_short<Multiplier, 2>, code_short<Multiplier, 3>,
       code_short<Multiplier, 4>},
      {code_column<Multiplier, 1>, code_column<Multiplier, 2>, code_column<Multiplier, 3>,
       code_column<Multiplier, 4>}};
  const ShortKernel* kernels = kKernels[matrix.columns == 1 ? 1 : 0];
  sheaf_coefficients_t rest = matrix;
  for (size_t row = 0; row < matrix.rows; row += Pass::kMaxRows) {
    rest.first = matrix.first + row * matrix.row_stride;
    kernels[std::min(matrix.rows - row, Pass::kMaxRows) - 1](rest, inputs, outputs + row, len,
                                                             adds);
  }
  return SHEAF_OK;
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::coding
HWY_AFTER_NAMESPACE();
