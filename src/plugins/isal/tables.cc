#include "plugins/isal/tables.h"

#include <array>
#include <cstring>

namespace sheaf::isal {
namespace {

// Each form has a byte, its key, that differs for every coefficient.

// The products with 0 to 15, and then with those times 16.
struct Nibbles {
  using Chunk = uint64_t __attribute__((vector_size(16)));
  static constexpr size_t kBytes = 32;
  static constexpr size_t kKey = 1;

  static constexpr std::array<uint8_t, kBytes> of(uint8_t coefficient) {
    std::array<uint8_t, kBytes> table{};
    for (size_t x = 1; x < 16; ++x) {
      table[x] = x % 2 == 0 ? twice(table[x / 2]) : table[x - 1] ^ coefficient;
      table[16 + x] = twice(twice(twice(twice(table[x]))));
    }
    return table;
  }
};

// As GFNI's affine instruction takes it: byte 7 - i has the bits of the operand whose parity is bit
// i of the product.
template <size_t kCopies>
struct BitMatrices {
  using Chunk = std::conditional_t<kCopies == 1, uint64_t, Nibbles::Chunk>;
  static constexpr size_t kBytes = 8 * kCopies;
  static constexpr size_t kKey = 7;

  static constexpr std::array<uint8_t, kBytes> of(uint8_t coefficient) {
    std::array<uint8_t, kBytes> table{};
    for (size_t from = 0; from < 8; ++from, coefficient = twice(coefficient)) {
      for (size_t at = 0; at < kBytes; ++at) table[at] |= (coefficient >> (7 - at % 8) & 1) << from;
    }
    return table;
  }
};

template <class Form>
struct KnownTables {
  constexpr KnownTables() {
    for (size_t coefficient = 0; coefficient < 256; ++coefficient) {
      const auto table = Form::of(static_cast<uint8_t>(coefficient));
      by_key[table[Form::kKey]] = table;
      coefficients[table[Form::kKey]] = static_cast<uint8_t>(coefficient);
    }
  }

  alignas(64) std::array<uint8_t, Form::kBytes> by_key[256] = {};
  uint8_t coefficients[256] = {};
};
template <class Form>
constexpr KnownTables<Form> kKnown;

template <class Form>
bool read_tables(const uint8_t* tables, size_t count, size_t step, uint8_t* coefficients) {
  using Chunk = typename Form::Chunk;
  Chunk differences = {};
#pragma GCC unroll 2
  for (size_t i = 0; i < count; ++i, tables += step * Form::kBytes) {
    const size_t key = tables[Form::kKey];
#pragma GCC unroll 2
    for (size_t at = 0; at < Form::kBytes; at += sizeof(Chunk)) {
      Chunk given;
      Chunk known;
      std::memcpy(&given, tables + at, sizeof given);
      std::memcpy(&known, __builtin_assume_aligned(&kKnown<Form>.by_key[key][at], sizeof known),
                  sizeof known);
      differences |= given ^ known;
    }
    coefficients[i] = kKnown<Form>.coefficients[key];
  }
  uint64_t halves[2] = {};
  std::memcpy(halves, &differences, sizeof differences);
  return (halves[0] | halves[1]) == 0;
}

template <class Form>
void write_table(uint8_t coefficient, uint8_t* table) {
  std::memcpy(table, Form::of(coefficient).data(), Form::kBytes);
}

template <class Form>
constexpr TableForm describe() noexcept {
  static_assert(Form::kBytes <= kMaxTableBytes);
  return {read_tables<Form>, write_table<Form>, Form::kBytes, !std::is_same_v<Form, Nibbles>};
}

}  // namespace

const TableForm kTableForms[] = {describe<Nibbles>(), describe<BitMatrices<4>>(),
                                 describe<BitMatrices<1>>()};

}  // namespace sheaf::isal
