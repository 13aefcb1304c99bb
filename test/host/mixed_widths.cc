// The choice of a vector width for each task, on tables that only note that they were called.
#include "cpu/reduce/mixed_widths.h"

#include <gtest/gtest.h>

#include "core/catalog.h"

namespace sheaf::test {
namespace {

using cpu::Traffic;

int bits_used = 0;

template <int kBits>
cpu::KernelTable<Strided> noting_table() {
  cpu::KernelTable<Strided> table;
  table.fill([](const Fold&, const Strided&, size_t, Traffic) { bits_used = kBits; });
  return table;
}

int width_for(sheaf_dtype_t dtype, sheaf_op_t op, uint32_t n_sources, size_t bytes,
              Traffic traffic = Traffic::kCached) {
  static const auto kWide = noting_table<512>();
  static const auto kNarrow = noting_table<256>();
  const Fold fold{nullptr, bytes, n_sources, catalog::find_kernel(dtype, op), {}};
  bits_used = 0;
  (*cpu::MixedWidths<Strided>::make(kWide, kNarrow))[fold.reduction](fold, {}, 0, traffic);
  return bits_used;
}

TEST(MixedWidths, LightTasksAreNarrowWhenTinyOrBeyondTheCoresCache) {
  EXPECT_EQ(width_for(SHEAF_FLOAT32, SHEAF_SUM, 4, 64), 256);
  EXPECT_EQ(width_for(SHEAF_FLOAT32, SHEAF_SUM, 4, 32 << 10), 512);
  EXPECT_EQ(width_for(SHEAF_FLOAT64, SHEAF_MAX, 2, 1 << 20), 256);
  EXPECT_EQ(width_for(SHEAF_INT16, SHEAF_PROD, 8, 1 << 20), 256);
}

TEST(MixedWidths, OtherTasksStayWide) {
  EXPECT_EQ(width_for(SHEAF_BFLOAT16, SHEAF_SUM, 2, 1 << 20), 512);
  EXPECT_EQ(width_for(SHEAF_INT32, SHEAF_AVG, 2, 1 << 20), 512);
  EXPECT_EQ(width_for(SHEAF_FLOAT32, SHEAF_SUM, 16, 1 << 20), 512);
  EXPECT_EQ(width_for(SHEAF_FLOAT32, SHEAF_SUM, 2, 32 << 20, Traffic::kNonTemporal), 512);
}

}  // namespace
}  // namespace sheaf::test
