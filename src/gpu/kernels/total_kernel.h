// The kernels of an exact total.
//
// A thread keeps the sums of a few slices in registers. The lanes of a warp share a window, which
// follows their largest terms, so they can add those sums by shuffles. Only that, and whatever does
// not fit the window, touches the block's total in shared memory. The blocks' totals are then added
// with integer atomics, whose order has no effect.
#pragma once

#include <utility>

#include "gpu/kernels/total_terms.h"

namespace sheaf::kernel {

constexpr uint32_t kMaxTotalWords = 2 * total::kWords;
static_assert(kMaxTotalWords <= TotalShape::kThreads);
using BlockTotals = Array<int64_t, kMaxTotalWords>;

struct AddToBlock {
  SHEAF_DEVICE void operator()(uint32_t word, int64_t amount) const {
    if (amount != 0)
      vendor::add_in_block(vendor::block_shared<BlockTotals>().at + part * total::kWords + word,
                           amount);
  }

  uint32_t part;
};

SHEAF_DEVICE uint32_t warp_max(uint32_t value) {
  SHEAF_UNROLL
  for (uint32_t step = kWarpLanes / 2; step != 0; step /= 2)
    value = scalar::maximum(value, shuffle(value, lane_index() ^ step));
  return value;
}

// Adds all lanes' values to the block's total. Their halves are summed apart, or they might
// overflow.
SHEAF_DEVICE void add_from_warp(uint32_t position, int64_t value, uint32_t part) {
  using Halves = Array<int64_t, 2>;
  Halves sums{{static_cast<int64_t>(value & total::kLimbMask), value >> 32}};
  SHEAF_DO_NOT_UNROLL
  for (uint32_t step = kWarpLanes / 2; step != 0; step /= 2) {
    const auto other = bit_cast<Halves>(shuffle(bit_cast<Pack>(sums), lane_index() ^ step));
    sums = {{sums.at[0] + other.at[0], sums.at[1] + other.at[1]}};
  }
  const uint32_t half = lane_index();
  const int64_t low = sums.at[0];
  const int64_t high = sums.at[1];
  if (half < 2) total::add_at(position + 32 * half, half == 0 ? low : high, AddToBlock{part});
}

// One thread's work. A tile is the packs that it loads at once.
template <class Terms, class Layout>
class TotalAgent {
 public:
  static constexpr uint32_t kPacks = TotalShape::kLoads / Terms::kOperands;

  SHEAF_DEVICE explicit TotalAgent(const TotalLaunch& launch) : launch_(launch), cursor_(launch) {}

  // Every branch that leads to a shuffle is the same for a whole warp.
  SHEAF_DEVICE void run() {
    const size_t packs = launch_.rows * launch_.row_packs;
    for (size_t first = vendor::thread_index() - lane_index(); first < packs;) {
      Sums sums = {};
      uint32_t top = 0;
      SHEAF_DO_NOT_UNROLL
      for (uint32_t tiles = 0; tiles < kMaxTiles && first < packs; ++tiles) {
        Layout next = cursor_;
        const Tile tile = slice_tile(next, std::make_index_sequence<kPacks>());
        const bool is_sliced = total::Window::top_of(tile.exponent()) <= total::Window::kMaxTop;
        top = total::Window::top_of(warp_max(is_sliced ? tile.exponent() : 0));
        if (!suits(top)) break;  // and the tile is read again, from the cache
        if (!is_sliced || tile.has_rest()) add_rest(is_sliced);
        SHEAF_UNROLL
        for (uint32_t i = 0; i < kSums; ++i) sums.at[i] += is_sliced ? tile.sums.at[i] : 0;
        cursor_ = next;
        first += kPacks * vendor::thread_count();
      }
      SHEAF_UNROLL
      for (uint32_t i = 0; i < kSums; ++i)
        add_from_warp(window_.position(i % kSlices), static_cast<int64_t>(sums.at[i]), i / kSlices);
      if (!suits(top)) window_ = total::Window::reaching(top + kHeadroom, kSlices);
    }
  }

 private:
  using T = typename Terms::Element;
  static constexpr uint32_t kParts = kPartsOf<Terms>;
  static constexpr uint32_t kTileTerms = kPacks * kPackBytes / sizeof(T);
  static constexpr uint32_t kMaxTiles = total::Window::kMaxTerms / kTileTerms;
  // A window reaches this far above the largest term, and moves down once that is far below.
  static constexpr uint32_t kHeadroom = 4;
  static constexpr uint32_t kMaxHeadroom = 24;
  // Enough to leave nothing of elements that are 25 binades apart.
  static constexpr uint32_t kSlices = sizeof(T) == 8                           ? 3
                                      : sizeof(T) == 4 || Terms::kFactors == 2 ? 2
                                                                               : 1;
  static constexpr uint32_t kSums = kParts * kSlices;
  using Sums = Array<uint64_t, kSums>;

  struct Tile {
    SHEAF_DEVICE uint32_t exponent() const { return largest >> 20; }
    SHEAF_DEVICE bool has_rest() const { return rests << 1 != 0; }

    Sums sums;
    uint32_t largest;  // the upper half of the largest magnitude
    uint64_t rests;    // the OR of what the slices have left
  };

  SHEAF_DEVICE bool suits(uint32_t top) const {
    const bool is_too_high = window_.bottom != 0 && top > total::Window::top_of(0) &&
                             top + kMaxHeadroom < window_.top(kSlices);
    return top <= window_.top(kSlices) && !is_too_high;
  }

  // Gives what is left below the window. The sums also get the offsets' bits.
  SHEAF_DEVICE double slice(double rest, uint64_t* sums) const {
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kSlices; ++i) {
      const uint32_t j = kSlices - 1 - i;
      const auto offset = bit_cast<double>(window_.offset_bits(j));
      const double shifted = rest + offset;
      sums[j] += scalar::as_bits(shifted);
      rest -= shifted - offset;
    }
    return rest;
  }

  SHEAF_DEVICE void slice_pack(const Terms& load, const PackPlace& place, Tile* tile) const {
    const TermsOfPack<T> terms = load.terms(launch_, place);
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kPackBytes / sizeof(T); ++i) {
      const auto upper_half = static_cast<uint32_t>(scalar::as_bits(terms.at[i]) >> 32);
      tile->largest = scalar::maximum(tile->largest, upper_half & 0x7FFFFFFF);
      tile->rests |= scalar::as_bits(slice(terms.at[i], tile->sums.at + i % kParts * kSlices));
    }
    // Or AMD's compiler would keep every term, and do this work only where its result is needed.
    tile->largest = vendor::pinned(tile->largest);
    tile->rests = vendor::pinned(tile->rests);
    SHEAF_UNROLL
    for (uint64_t& sum : tile->sums.at) sum = vendor::pinned(sum);
  }

  // With fp8, a loop over the packs would be too long for HIP's compiler to unroll.
  template <size_t... kPack>
  SHEAF_DEVICE Tile slice_tile(Layout& cursor, std::index_sequence<kPack...>) const {
    Terms loads[kPacks];
    Layout ahead = cursor;
    (loads[kPack].fetch(launch_, ahead.next(launch_)), ...);
    Tile tile = {};
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kSums; ++i)
      tile.sums.at[i] = 0 - kTileTerms / kParts * window_.offset_bits(i % kSlices);
    (slice_pack(loads[kPack], cursor.next(launch_), &tile), ...);
    return tile;
  }

  // Adds what the slices have left of each term of the tile, or else the whole terms.
  SHEAF_DEVICE void add_rest(bool is_sliced) const {
    Layout cursor = cursor_;
    SHEAF_DO_NOT_UNROLL
    for (uint32_t pack = 0; pack < kPacks; ++pack) {
      const PackPlace place = cursor.next(launch_);
      SHEAF_DO_NOT_UNROLL
      for (size_t at = place.in_row; at != place.in_row + kPackBytes; at += sizeof(T)) {
        if (!place.exists || at >= launch_.row_bytes) continue;
        uint64_t unused[kSlices] = {};
        const double term = Terms::read(launch_, place.row + at);
        total::add_term(scalar::as_bits(is_sliced ? slice(term, unused) : term),
                        AddToBlock{static_cast<uint32_t>(at / sizeof(T) % kParts)});
      }
    }
  }

  const TotalLaunch& launch_;
  Layout cursor_;
  total::Window window_{0};
};

// Thread i has word i of the block's totals. A lone block starts from the task's, and replaces
// them.
SHEAF_DEVICE void start_block(const TotalLaunch& launch, bool is_alone) {
  const uint32_t i = vendor::index_in_block();
  const bool has_word = i < launch.parts * total::kWords;
  const auto word = vendor::load_if<int64_t>(
      has_word && is_alone, reinterpret_cast<const uint8_t*>(launch.words), i * sizeof(int64_t));
  if (has_word) vendor::block_shared<BlockTotals>().at[i] = word;
}

SHEAF_DEVICE void finish_block(const TotalLaunch& launch, bool is_alone) {
  const uint32_t i = vendor::index_in_block();
  if (i >= launch.parts * total::kWords) return;
  const int64_t* words = vendor::block_shared<BlockTotals>().at;
  const int64_t word = total::carried(i % total::kWords, words[i], words[i == 0 ? 0 : i - 1]);
  vendor::store_if(is_alone, reinterpret_cast<uint8_t*>(launch.words), i * sizeof word, word);
  if (!is_alone && word != 0) vendor::add_on_device(launch.words + i, word);
}

template <class Terms, class Layout>
SHEAF_KERNEL(TotalShape::kThreads, TotalShape::kActiveBlocks)
void total_kernel(const TotalLaunch launch) {
  start_block(launch, vendor::block_count() == 1);
  vendor::block_barrier();
  TotalAgent<Terms, Layout>(launch).run();
  vendor::block_barrier();
  finish_block(launch, vendor::block_count() == 1);
}

// Follows a launch of several blocks, so that the words are again small enough to merge.
static SHEAF_KERNEL(TotalShape::kThreads) void carry_kernel(const TotalLaunch launch) {
  start_block(launch, true);
  vendor::block_barrier();
  finish_block(launch, true);
}

}  // namespace sheaf::kernel
