// Coding for processors with no SIMD that we use: a vector is one byte.
#include <sheaf/kernel/galois.h>

#include <cstring>

#include "cpu/coding.h"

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
void fence_streams() {}
Bytes bit_xor(Bytes a, Bytes b) { return a ^ b; }
Bytes bit_or(Bytes a, Bytes b) { return a | b; }
bool is_zero(Bytes x) { return x == 0; }

struct ByNibbles {
  using Table = NibbleTables;
  using Parts = Bytes;

  static const Table* tables(const Plan& plan) { return plan.nibble_tables.data(); }
  static const Table* load(const Table* table) { return table; }
  static Parts split(Bytes x) { return x; }
  static Bytes add_product(Bytes sum, const Table* table, Parts x) {
    return sum ^ table->low[x & 15] ^ table->high[x >> 4];
  }
};

#include "cpu/coding-inl.h"

}  // namespace

CodingKernel scalar_coding_kernel() { return code_sweep<ByNibbles>; }

}  // namespace sheaf::cpu
