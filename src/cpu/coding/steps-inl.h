// How the coding loop reads and writes a step. An access tag says how wide that is, and how its
// bytes move.
#include <cstring>

#include "cpu/coding/kernels.h"
#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::coding {

using Bytes = Vector<uint8_t>;

HWY_INLINE Bytes zero_bytes() { return hn::Zero(Full<uint8_t>()); }
HWY_INLINE Bytes load_bytes(const uint8_t* address) { return get(Full<uint8_t>(), address); }
HWY_INLINE bool is_zero(Bytes x) { return hn::AllTrue(Full<uint8_t>(), hn::Eq(x, zero_bytes())); }

// Left to regroup a row's sums, g++ runs out of the sixteen registers.
HWY_INLINE Bytes in_register(Bytes x) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  asm volatile("" : "+x"(x.raw));
#endif
  return x;
}

// What the matrix lets a pass save. RowForm describes each.
struct AnyRows {};
struct FirstRowOnes {};
struct PairedRows {};

inline constexpr size_t kPrefetchBytes = 256;

// AVX-512 has twice the registers, and adds two terms to a sum in one instruction.
inline constexpr bool kHasAvx512 = kVectorBytes == 64;
inline constexpr int kInputsPerTrip = kHasAvx512 ? 2 : 1;
// Where each input has loads of its own, the processor's prefetcher sees a steady stride in each.
// From the last-level cache, that doubles the speed.
inline constexpr int kUnrolledInputs = kVectorBytes >= 32 ? 8 : 1;

// For shards in the caches, where only the count of instructions matters: as wide as the registers
// allow, so that each table that is loaded serves the most vectors.
template <size_t kRows>
struct Wide : Cached {
  static constexpr size_t kVectors = kRows <= (kHasAvx512 ? 3 : 2) ? 4 : kVectorBytes == 64 ? 3 : 2;
};
// For shards that the processor would not fetch ahead well enough by itself.
template <class Traffic>
struct Ahead : Traffic {
  static constexpr size_t kVectors = 2;
};
// A step that is short, at either end.
struct Partial {
  static constexpr size_t kVectors = 2;
  size_t bytes;
};

// A partial step is read from a copy in `padded`.
template <size_t kRows>
HWY_INLINE const uint8_t* address_to_read(Wide<kRows>, const uint8_t* address, uint8_t*) {
  return address;
}
template <class Traffic>
HWY_INLINE const uint8_t* address_to_read(Ahead<Traffic>, const uint8_t* address, uint8_t*) {
  SHEAF_UNROLL
  for (size_t line = 0; line < Ahead<Traffic>::kVectors * kVectorBytes; line += kCacheLine) {
    __builtin_prefetch(address + kPrefetchBytes + line);
  }
  return address;
}
HWY_INLINE const uint8_t* address_to_read(Partial part, const uint8_t* address, uint8_t* padded) {
  std::memset(padded, 0, Partial::kVectors * kVectorBytes);
  return static_cast<const uint8_t*>(std::memcpy(padded, address, part.bytes));
}

template <class Access, size_t kVectors>
HWY_INLINE void store_step(Access access, const Bytes (&step)[kVectors], uint8_t* address) {
  SHEAF_UNROLL
  for (size_t v = 0; v < kVectors; ++v) put(access, step[v], address + v * kVectorBytes);
}
template <size_t kVectors>
HWY_INLINE void store_step(Partial part, const Bytes (&step)[kVectors], uint8_t* address) {
  uint8_t padded[sizeof step];
  store_step(Cached{}, step, padded);
  std::memcpy(address, padded, part.bytes);
}

// An operand: a step of one input, or the sum of two.
struct One {
  HWY_INLINE Bytes vector(size_t v) const { return load_bytes(in + v * kVectorBytes); }
  HWY_INLINE void reread() { in = opaque(in); }

  const uint8_t* in;
};
struct Two {
  HWY_INLINE Bytes vector(size_t v) const { return bit_xor(first.vector(v), second.vector(v)); }
  HWY_INLINE void reread() { first.reread(), second.reread(); }

  One first;
  One second;
};

template <class Access>
struct Reader {
  HWY_INLINE Reader(Access how, size_t where) : access(how), offset(where) {}

  // Two operands that are in use at once have different slots.
  HWY_INLINE One read(const void* shard, size_t slot = 0) {
    return {
        address_to_read(access, opaque(static_cast<const uint8_t*>(shard) + offset), padded[slot])};
  }

  Access access;
  size_t offset;
  uint8_t padded[2][Access::kVectors * kVectorBytes];
};

}  // namespace sheaf::cpu::HWY_NAMESPACE::coding
HWY_AFTER_NAMESPACE();
