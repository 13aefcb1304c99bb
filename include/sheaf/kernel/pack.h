// How GPU threads move memory: 128 bits at a time, from aligned and unaligned addresses.
#pragma once

#include <sheaf/kernel/scalar.h>

namespace sheaf::kernel {

constexpr size_t kPackBytes = 16;

template <class T, size_t N>
struct Array {
  T at[N];
};
using Pack = Array<uint32_t, kPackBytes / 4>;

SHEAF_DEVICE Pack load_pack(const uint8_t* address) {
  return bit_cast<Pack>(vendor::load<vendor::Words>(address));
}
SHEAF_DEVICE void store_pack(uint8_t* address, const Pack& pack) {
  vendor::store(address, bit_cast<vendor::Words>(pack));
}

// Chooses between values. Between array elements, clang would choose an index, and then search.
SHEAF_DEVICE uint32_t choose(bool first, uint32_t a, uint32_t b) { return first ? a : b; }

template <size_t N>
SHEAF_DEVICE Array<uint32_t, N> choose(bool first, const Array<uint32_t, N>& a,
                                       const Array<uint32_t, N>& b) {
  Array<uint32_t, N> chosen;
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i) chosen.at[i] = choose(first, a.at[i], b.at[i]);
  return chosen;
}

// The N words that start `skew` bytes into `low`, and go on into `high`.
template <size_t N>
SHEAF_DEVICE Array<uint32_t, N> bytes_from(uint32_t skew, const Array<uint32_t, N>& low,
                                           const Array<uint32_t, N>& high) {
  uint32_t words[2 * N];
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i) {
    words[i] = low.at[i];
    words[N + i] = high.at[i];
  }
  SHEAF_UNROLL
  for (uint32_t step = N / 2; step != 0; step /= 2) {
    SHEAF_UNROLL
    for (size_t i = 0; i < N + step; ++i)
      words[i] = choose((skew & 4 * step) != 0, words[i + step], words[i]);
  }
  Array<uint32_t, N> result;
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i)
    result.at[i] = vendor::funnel_shift(words[i], words[i + 1], 8 * (skew & 3));
  return result;
}

// The alignment tags. Each is a load in flight, so that many are issued before any is needed.

// Every source is aligned as the destination is.
struct Aligned {
  static constexpr size_t kMargin = 0;  // how far a load reaches beyond its pack, on either side

  SHEAF_DEVICE void fetch(const uint8_t* address) { words = vendor::load<vendor::Words>(address); }
  SHEAF_DEVICE Pack get() const { return bit_cast<Pack>(vendor::pinned(words)); }

  vendor::Words words;
};

// Sources have any alignment: load the two aligned packs that hold the bytes, and shift. The next
// thread loads the second pack too, so memory is still read once.
struct Shifted {
  static constexpr size_t kMargin = kPackBytes;

  SHEAF_DEVICE void fetch(const uint8_t* address) {
    skew = reinterpret_cast<uintptr_t>(address) % kPackBytes;
    const uint8_t* aligned = address - skew;
    lower.fetch(aligned);
    // With no skew this source may be the destination, whose next pack is another thread's.
    if (skew != 0) upper.fetch(aligned + kPackBytes);
  }

  SHEAF_DEVICE Pack get() const { return bytes_from(skew, lower.get(), upper.get()); }

  Aligned lower;
  Aligned upper;  // with no skew, it has no effect
  uint32_t skew;
};

// Single elements, in pieces as wide as their alignment allows.
struct DeviceMemory {
  template <class T>
  using Piece =
      std::conditional_t<(alignof(T) <= 2), std::conditional_t<alignof(T) == 1, uint8_t, uint16_t>,
                         std::conditional_t<alignof(T) == 4, uint32_t, uint64_t>>;
  template <class T>
  using Pieces = Array<Piece<T>, sizeof(T) / sizeof(Piece<T>)>;

  template <class T>
  static SHEAF_DEVICE T read(const uint8_t* address) {
    Pieces<T> pieces;
    SHEAF_UNROLL
    for (auto& piece : pieces.at) {
      piece = vendor::load<Piece<T>>(address);
      address += sizeof piece;
    }
    return bit_cast<T>(pieces);
  }

  template <class T>
  static SHEAF_DEVICE void write(uint8_t* address, const T& value) {
    const auto pieces = bit_cast<Pieces<T>>(value);
    SHEAF_UNROLL
    for (const auto piece : pieces.at) {
      vendor::store(address, piece);
      address += sizeof piece;
    }
  }
};

}  // namespace sheaf::kernel
