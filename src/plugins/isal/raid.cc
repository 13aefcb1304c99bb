// ISA-L's RAID functions.
#include <algorithm>
#include <array>

#include "core/overlap.h"
#include "plugins/isal/calls.h"
#include "plugins/isal/library.h"

namespace sheaf::isal {
namespace {

// P has a row of ones, and Q the powers of 2.
constexpr int kMaxSources = SHEAF_MAX_SHARDS - 2;
constexpr auto kRaidRows = [] {
  std::array<uint8_t, 2 * kMaxSources> rows{};
  for (size_t j = 0; j < kMaxSources; ++j) {
    rows[j] = 1;
    rows[kMaxSources + j] = j == 0 ? 1 : twice(rows[kMaxSources + j - 1]);
  }
  return rows;
}();

sheaf_coefficients_t raid_matrix(size_t parities, size_t sources) {
  return {kRaidRows.data(), parities, sources, kMaxSources, 1};
}

bool has_sources(int vectors, int parities, int most) {
  return vectors >= parities + 2 && vectors - parities <= most;
}

// A check makes the parity again on the stack, a stretch at a time. From memory that is slower than
// ISA-L's one pass.
constexpr int kMaxCheckedSources = 32;
constexpr size_t kMaxCheckedBytes = 4 << 20;

template <size_t kParities>
size_t check_parity(int vectors, size_t len, void* const* array) {
  if (!has_sources(vectors, kParities, kMaxCheckedSources) || vectors * len > kMaxCheckedBytes)
    return 0;
  const size_t sources = vectors - kParities;
  alignas(64) uint8_t made[kParities][4096 / kParities];
  void* const outputs[] = {made[0], made[kParities - 1]};
  for (size_t offset = 0; offset < len; offset += sizeof made[0]) {
    const size_t bytes = std::min(sizeof made[0], len - offset);
    const uint8_t* at[kMaxCheckedSources + kParities];
    for (int j = 0; j < vectors; ++j) at[j] = static_cast<const uint8_t*>(array[j]) + offset;
    if (!multiply(raid_matrix(kParities, sources), reinterpret_cast<const void* const*>(at),
                  outputs, bytes))
      return 0;
    for (size_t row = 0; row < kParities; ++row) {
      if (std::memcmp(made[row], at[sources + row], bytes) != 0) return 0;
    }
  }
  return kParities * len;
}

}  // namespace

// In place, ISA-L is as fast as Sheaf, so it keeps such calls.
size_t XorGen::serve(const TableForm&, int vectors, int len, void* const* array) {
  if (!has_sources(vectors, 1, kMaxSources)) return 0;
  const size_t sources = vectors - 1;
  const bool is_done = are_apart(array, sources, array + sources, 1, len) &&
                       multiply(raid_matrix(1, sources), array, array + sources, len);
  return is_done ? len : 0;
}

// These two serve the lengths that every release of ISA-L takes.
size_t PqGen::serve(const TableForm&, int vectors, int len, void* const* array) {
  if (!has_sources(vectors, 2, kMaxSources) || len % 32 != 0) return 0;
  const size_t sources = vectors - 2;
  const bool is_done = are_apart(array, sources, array + sources, 2, len) &&
                       multiply(raid_matrix(2, sources), array, array + sources, len);
  return is_done ? size_t{2} * len : 0;
}

size_t PqCheck::serve(const TableForm&, int vectors, int len, void* const* array) {
  return len % 32 == 0 ? check_parity<2>(vectors, len, array) : 0;
}

size_t XorCheck::serve(const TableForm&, int vectors, int len, void* const* array) {
  return check_parity<1>(vectors, len, array);
}

}  // namespace sheaf::isal
