// Coding for processors with no SIMD that we use. In Highway's scalar target, a vector is one byte.
#define HWY_COMPILE_ONLY_SCALAR
#include "cpu/coding/loop-inl.h"

namespace sheaf::cpu {
namespace {

using HWY_NAMESPACE::coding::Bytes;

struct ByNibbles {
  using Table = NibbleTables;
  static constexpr size_t kParts = 2;

  static const uint8_t* load(const Table* table, size_t p) {
    return p == 0 ? table->low : table->high;
  }
  static Bytes part(Bytes x, size_t p) { return Bytes(p == 0 ? x.raw & 15 : x.raw >> 4); }
  static Bytes times(const uint8_t* table, Bytes nibble) { return Bytes(table[nibble.raw]); }
};

}  // namespace

const CodingKernels* scalar_coding_kernels() {
  static constexpr CodingKernels kKernels = HWY_NAMESPACE::coding::make_kernels<ByNibbles>();
  return &kKernels;
}

}  // namespace sheaf::cpu
