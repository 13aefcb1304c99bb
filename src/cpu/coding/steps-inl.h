// How the coding loop reads and writes a step. An access tag says how wide that is, and how its
// bytes move. Included by loop-inl.h.

inline constexpr size_t kCodingLookAhead = 384;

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

// These give the address that the step is read from. `padded` has room for it.
template <size_t kRows>
SHEAF_LANES_INLINE const uint8_t* approach(Wide<kRows>, const uint8_t* address, uint8_t*) {
  return address;
}
template <class Traffic>
SHEAF_LANES_INLINE const uint8_t* approach(Ahead<Traffic>, const uint8_t* address, uint8_t*) {
  SHEAF_UNROLL
  for (size_t line = 0; line < Ahead<Traffic>::kVectors * kVectorBytes; line += 64) {
    __builtin_prefetch(address + kCodingLookAhead + line);
  }
  return address;
}
SHEAF_LANES_INLINE const uint8_t* approach(Partial part, const uint8_t* address, uint8_t* padded) {
  std::memset(padded, 0, Partial::kVectors * kVectorBytes);
  return static_cast<const uint8_t*>(std::memcpy(padded, address, part.bytes));
}

template <class Access, size_t kVectors>
SHEAF_LANES_INLINE void store_step(Access access, const Bytes (&step)[kVectors], uint8_t* address) {
  SHEAF_UNROLL
  for (size_t v = 0; v < kVectors; ++v) put(access, step[v], address + v * kVectorBytes);
}
template <size_t kVectors>
SHEAF_LANES_INLINE void store_step(Partial part, const Bytes (&step)[kVectors], uint8_t* address) {
  uint8_t padded[sizeof step];
  store_step(Cached{}, step, padded);
  std::memcpy(address, padded, part.bytes);
}

// Hides a value from the optimiser, which would otherwise spend instructions to derive it anew.
template <class T>
SHEAF_LANES_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// An operand: a step of one input, or the sum of two.
struct One {
  SHEAF_LANES_INLINE Bytes vector(size_t v) const { return load_bytes(in + v * kVectorBytes); }
  SHEAF_LANES_INLINE void reread() { in = opaque(in); }

  const uint8_t* in;
};
struct Two {
  SHEAF_LANES_INLINE Bytes vector(size_t v) const {
    return bit_xor(first.vector(v), second.vector(v));
  }
  SHEAF_LANES_INLINE void reread() { first.reread(), second.reread(); }

  One first;
  One second;
};

template <class Access>
struct Reader {
  SHEAF_LANES_INLINE Reader(Access how, size_t where) : access(how), offset(where) {}

  // Two operands that are in use at once have different slots.
  SHEAF_LANES_INLINE One read(const void* shard, size_t slot = 0) {
    return {approach(access, opaque(static_cast<const uint8_t*>(shard) + offset), padded[slot])};
  }

  Access access;
  size_t offset;
  uint8_t padded[2][Access::kVectors * kVectorBytes];
};
