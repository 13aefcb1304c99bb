// How the threads of a total find their packs, and turn them into float64 terms.
//
// Each row is covered by packs that are aligned in x. One that lies wholly in the row is a single
// load. One at either end is put together from elements, with zeros for what is outside.
#pragma once

#include <sheaf/kernel/tuning.h>
#include <sheaf/kernel/warp.h>

#include "core/total.h"
#include "gpu/runtime/vendor/device.h"

namespace sheaf::kernel {

struct TotalLaunch {
  int64_t* words;
  const uint8_t* x;
  const uint8_t* y;
  size_t rows;
  size_t stride;
  size_t row_bytes;
  size_t row_packs;
  // The number of threads, as whole rows and further packs.
  size_t step_rows;
  size_t step_packs;
  uint32_t y_skew;  // how far y is into a pack where x is at the start of one
  uint32_t parts;
};

// Where a pack lies.
struct PackPlace {
  SHEAF_DEVICE size_t offset() const { return row + in_row; }

  size_t row;     // its offset in x and y
  size_t in_row;  // which wraps round for a pack that starts before its row
  bool exists;
};

// ---- The layouts. A thread takes one pack, and then the one as many further as there are threads.

struct OneRow {
  static constexpr size_t kAlignment = 128;  // so that a warp's load is whole lines

  SHEAF_DEVICE explicit OneRow(const TotalLaunch&) : pack(vendor::thread_index()) {}

  SHEAF_DEVICE PackPlace next(const TotalLaunch& launch) {
    const PackPlace place{0, pack * kPackBytes - reinterpret_cast<uintptr_t>(launch.x) % kAlignment,
                          pack < launch.row_packs};
    // Hoisted, each load's distance would hold two registers.
    pack += size_t{vendor::unhoisted(vendor::block_count())} * TotalShape::kThreads;
    return place;
  }

  size_t pack;
};

struct ManyRows {
  static constexpr size_t kAlignment = kPackBytes;

  // A grid has fewer than 2^32 threads, and a division of 32 bits is much the shorter.
  SHEAF_DEVICE explicit ManyRows(const TotalLaunch& launch)
      : row(static_cast<uint32_t>(vendor::thread_index()) /
            static_cast<uint32_t>(launch.row_packs < UINT32_MAX ? launch.row_packs : UINT32_MAX)),
        pack(vendor::thread_index() - row * launch.row_packs) {}

  SHEAF_DEVICE PackPlace next(const TotalLaunch& launch) {
    const size_t start = row * launch.stride;
    const size_t skew = (reinterpret_cast<uintptr_t>(launch.x) + start) % kAlignment;
    const PackPlace place{start, pack * kPackBytes - skew, row < launch.rows};
    pack += launch.step_packs;
    const bool wraps = pack >= launch.row_packs;
    row += launch.step_rows + (wraps ? 1 : 0);
    pack -= wraps ? launch.row_packs : 0;
    return place;
  }

  size_t row;
  size_t pack;
};

// ---- Packs and elements ----

// Whether the row has the pack, and `margin` more bytes on each side.
SHEAF_DEVICE bool is_inside(const TotalLaunch& launch, const PackPlace& place, size_t margin) {
  const size_t first = place.in_row - margin;
  return place.exists && first < launch.row_bytes &&
         launch.row_bytes - first >= kPackBytes + 2 * margin;
}

template <class T>
SHEAF_DEVICE Pack assemble_pack(const TotalLaunch& launch, const uint8_t* buffer,
                                const PackPlace& place) {
  Array<uint64_t, 2> halves = {};
  SHEAF_DO_NOT_UNROLL
  for (uint32_t at = 0; at < kPackBytes; at += sizeof(T)) {
    const uint64_t bits = vendor::load_if<DeviceMemory::Piece<T>, uint64_t>(
                              place.in_row + at < launch.row_bytes, buffer, place.offset() + at)
                          << at % 8 * 8;
    halves.at[0] |= at < 8 ? bits : 0;
    halves.at[1] |= at < 8 ? 0 : bits;
  }
  return bit_cast<Pack>(halves);
}

template <class T>
using TermsOfPack = Array<double, kPackBytes / sizeof(T)>;
// Inside a device function, HIP's compiler would not see the host's overloads that choose it.
template <class T>
struct WideningOf {
  using Type = scalar::ConversionOf<Reduction<T, Sum>>;
};
template <class T>
using Widening = typename WideningOf<T>::Type;

template <class T>
SHEAF_DEVICE TermsOfPack<T> widen_pack(const Pack& pack) {
  constexpr size_t kCount = kPackBytes / sizeof(T);
  typename Widening<T>::Accumulator values[kCount];
  scalar::widen_lanes(Widening<T>{}, bit_cast<Array<T, kCount>>(pack).at, values);
  TermsOfPack<T> terms;
  SHEAF_UNROLL
  for (size_t i = 0; i < kCount; ++i) terms.at[i] = values[i];
  return terms;
}

template <class T>
SHEAF_DEVICE double read_element(const uint8_t* buffer, size_t offset) {
  return Widening<T>::widen(
      bit_cast<T>(vendor::load_if<DeviceMemory::Piece<T>>(true, buffer, offset)));
}

template <size_t N>
SHEAF_DEVICE Array<double, N> multiply_terms(Array<double, N> a, const Array<double, N>& b) {
  SHEAF_UNROLL
  for (size_t i = 0; i < N; ++i) a.at[i] = scalar::multiply(a.at[i], b.at[i]);
  return a;
}

// ---- The kinds of term. Each is a load in flight, so that many are issued before any is needed.

template <class T>
struct Values {
  using Element = T;
  static constexpr uint32_t kFactors = 1;
  static constexpr uint32_t kOperands = 1;

  SHEAF_DEVICE void fetch(const TotalLaunch& launch, const PackPlace& place) {
    x = vendor::load_if<vendor::Words>(is_inside(launch, place, 0), launch.x, place.offset());
  }
  SHEAF_DEVICE TermsOfPack<T> terms(const TotalLaunch& launch, const PackPlace& place) const {
    Pack pack = bit_cast<Pack>(vendor::pinned(x));
    if (place.exists && !is_inside(launch, place, 0))
      pack = assemble_pack<T>(launch, launch.x, place);
    return widen_pack<T>(pack);
  }
  static SHEAF_DEVICE double read(const TotalLaunch& launch, size_t offset) {
    return read_element<T>(launch.x, offset);
  }

  vendor::Words x;
};

// For a norm, which so has as many different bytes in flight as a sum.
template <class T>
struct Squares : Values<T> {
  static constexpr uint32_t kFactors = 2;

  SHEAF_DEVICE TermsOfPack<T> terms(const TotalLaunch& launch, const PackPlace& place) const {
    const TermsOfPack<T> values = Values<T>::terms(launch, place);
    return multiply_terms(values, values);
  }
  static SHEAF_DEVICE double read(const TotalLaunch& launch, size_t offset) {
    const double value = Values<T>::read(launch, offset);
    return scalar::multiply(value, value);
  }
};

// Where y is not aligned as x is, it takes two aligned loads and a shift.
template <class T>
struct Products : Values<T> {
  static constexpr uint32_t kFactors = 2;
  static constexpr uint32_t kOperands = 2;

  static SHEAF_DEVICE bool has_y_inside(const TotalLaunch& launch, const PackPlace& place) {
    return is_inside(launch, place, launch.y_skew != 0 ? kPackBytes : 0);
  }

  SHEAF_DEVICE void fetch(const TotalLaunch& launch, const PackPlace& place) {
    Values<T>::fetch(launch, place);
    const bool is_wide = has_y_inside(launch, place);
    const size_t aligned = place.offset() - launch.y_skew;
    lower = vendor::load_if<vendor::Words>(is_wide, launch.y, aligned);
    upper = vendor::load_if<vendor::Words>(is_wide && launch.y_skew != 0, launch.y,
                                           aligned + kPackBytes);
  }
  SHEAF_DEVICE TermsOfPack<T> terms(const TotalLaunch& launch, const PackPlace& place) const {
    Pack y = bytes_from(launch.y_skew, bit_cast<Pack>(vendor::pinned(lower)),
                        bit_cast<Pack>(vendor::pinned(upper)));
    if (place.exists && !has_y_inside(launch, place)) y = assemble_pack<T>(launch, launch.y, place);
    return multiply_terms(Values<T>::terms(launch, place), widen_pack<T>(y));
  }
  static SHEAF_DEVICE double read(const TotalLaunch& launch, size_t offset) {
    return scalar::multiply(Values<T>::read(launch, offset), read_element<T>(launch.y, offset));
  }

  vendor::Words lower;
  vendor::Words upper;
};

// The parts of complex elements.
template <class T>
struct ComplexParts : Values<T> {
  // A pack may start with an imaginary part. Its even terms are made the real ones.
  SHEAF_DEVICE TermsOfPack<T> terms(const TotalLaunch& launch, const PackPlace& place) const {
    const TermsOfPack<T> given = Values<T>::terms(launch, place);
    const bool is_odd = place.in_row / sizeof(T) % 2 != 0;
    TermsOfPack<T> terms;
    SHEAF_UNROLL
    for (size_t i = 0; i < kPackBytes / sizeof(T); ++i) {
      const double own = given.at[i];
      const double neighbour = given.at[i ^ 1];
      terms.at[i] = is_odd ? neighbour : own;
    }
    return terms;
  }
};

template <class Terms>
constexpr uint32_t kPartsOf = 1;
template <class T>
constexpr uint32_t kPartsOf<ComplexParts<T>> = 2;

}  // namespace sheaf::kernel
