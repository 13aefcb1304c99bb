// Coding for processors with no SIMD that we use: a vector is one byte.
#include <cstring>

#include "cpu/coding/kernels.h"
#include "cpu/coding/multipliers.h"
#include "erasure/verdicts.h"

#define SHEAF_LANES_INLINE inline

namespace sheaf::cpu {
namespace {

namespace galois = kernel::galois;

using Bytes = uint8_t;
constexpr size_t kVectorBytes = 1;

Bytes zero_bytes() { return 0; }
Bytes load_bytes(const uint8_t* address) { return *address; }
template <class Traffic>
void put(Traffic, Bytes x, uint8_t* address) {
  *address = x;
}
void fence_nontemporal() {}
Bytes bit_xor(Bytes a, Bytes b) { return a ^ b; }
Bytes bit_and(Bytes a, Bytes b) { return a & b; }
Bytes bit_or(Bytes a, Bytes b) { return a | b; }
Bytes in_register(Bytes x) { return x; }
bool is_zero(Bytes x) { return x == 0; }

struct ByNibbles {
  using Table = NibbleTables;
  static constexpr size_t kParts = 2;

  static const uint8_t* load(const Table* table, size_t p) {
    return p == 0 ? table->low : table->high;
  }
  static Bytes part(Bytes x, size_t p) { return p == 0 ? x & 15 : x >> 4; }
  static Bytes times(const uint8_t* table, Bytes nibble) { return table[nibble]; }
};

#include "cpu/coding/loop-inl.h"

}  // namespace

const CodingKernels* scalar_coding_kernels() {
  static constexpr CodingKernels kKernels = make_kernels<ByNibbles>();
  return &kKernels;
}

}  // namespace sheaf::cpu
