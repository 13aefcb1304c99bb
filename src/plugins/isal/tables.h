// The forms in which releases of ISA-L keep a coefficient's table.
//
// The drop-in makes no tables. It reads the coefficients back from those that ISA-L has made.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::isal {

struct TableForm {
  // Of `count` tables that lie `step` tables apart. Returns false if any is not exactly a
  // coefficient's table in this form, since ISA-L alone knows what it makes of such a thing.
  bool (*read)(const uint8_t* tables, size_t count, size_t step, uint8_t* coefficients);
  void (*write)(uint8_t coefficient, uint8_t* table);
  size_t bytes;
  bool is_for_gfni;
};

constexpr size_t kMaxTableBytes = 32;

// Products with each nibble; and with GFNI, a bit matrix in 2.31, or four copies of one in 2.32.
extern const TableForm kTableForms[3];

constexpr uint8_t twice(uint8_t x) { return static_cast<uint8_t>(x << 1 ^ (x >> 7) * 0x1D); }

}  // namespace sheaf::isal
