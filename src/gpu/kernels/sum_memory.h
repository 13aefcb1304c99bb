// How a warp of the fused sum loads and stores its part of a tile, at any alignment and length.
//
// Memory is accessed in aligned units, with neighbouring lanes on neighbouring ones. A unit at
// either end may reach beyond the warp's part. Those edges go a byte to a lane, in one more
// instruction, so no other warp's bytes are touched. Shuffles then bring each lane the bytes of its
// own runs.
#pragma once

#include "gpu/kernels/sum_tile.h"
#include "gpu/runtime/vendor/device.h"

namespace sheaf::kernel {

// How far a buffer starts into its first unit.
SHEAF_DEVICE uint32_t skew_of(Aligned, const uint8_t*, int32_t) { return 0; }
SHEAF_DEVICE uint32_t skew_of(Shifted, const uint8_t* data, int32_t unit_bytes) {
  return reinterpret_cast<uintptr_t>(data) & (unit_bytes - 1);
}

// A unit is a run, except that a run of float32 is two units, which lanes must trade.
template <class Unit>
SHEAF_DEVICE void units_to_runs(Unit (&)[kRuns]) {}
template <class Unit>
SHEAF_DEVICE void runs_to_units(Unit (&)[kRuns]) {}

template <class Exchange>
SHEAF_DEVICE void exchange_pairs(Pack (&units)[2 * kRuns], Exchange exchange) {
  SHEAF_UNROLL
  for (uint32_t i = 0; i < 2 * kRuns; i += 2) {
    const Array<Pack, 2> pair = exchange(Array<Pack, 2>{{units[i], units[i + 1]}});
    units[i] = pair.at[0];
    units[i + 1] = pair.at[1];
  }
}
SHEAF_DEVICE void units_to_runs(Pack (&units)[2 * kRuns]) {
  exchange_pairs(units, [](const Array<Pack, 2>& pair) { return striped_to_blocked(pair); });
}
SHEAF_DEVICE void runs_to_units(Pack (&units)[2 * kRuns]) {
  exchange_pairs(units, [](const Array<Pack, 2>& pair) { return blocked_to_striped(pair); });
}

// A warp's part of one tile of a buffer whose elements have kBits.
template <size_t kBits, class Alignment>
class WarpPart {
  static constexpr uint32_t kUnitBytes = access_bytes(kBits);
  static constexpr uint32_t kUnitWords = kUnitBytes / 4;
  static constexpr uint32_t kUnits = sizeof(Codes<kBits>) / kUnitBytes;  // of each lane
  static constexpr uint32_t kStripeBytes = kWarpLanes * kUnitBytes;
  static constexpr uint32_t kWarpBytes = kUnits * kStripeBytes;
  // The lanes below this have the bytes of the first edge, and the others those of the last.
  static constexpr uint32_t kLastEdgeLane = kPackBytes;
  using Access =
      std::conditional_t<kUnitWords == 4, vendor::Words,
                         std::conditional_t<kUnitWords == 2, vendor::WordPair, uint32_t>>;
  using Unit = Array<uint32_t, kUnitWords>;

 public:
  using Units = Array<Unit, kUnits>;
  struct Loads {
    Access units[kUnits];
    uint32_t edge_byte;
  };

  WarpPart() = default;
  SHEAF_DEVICE WarpPart(uint8_t* data, const Tile& tile, uint32_t thread)
      : thread_(thread),
        skew_(tile.left > 0 ? skew_of(Alignment{}, data, kUnitBytes) : 0),
        limit_(((tile.left * int32_t{kBits} + 7) >> 3) + skew_),
        data_(data),
        base_(tile.first / 8 * kBits - skew_) {}

  // ---- Loading has two steps, so that many loads are issued before any is needed ----

  SHEAF_DEVICE void fetch_edges(Loads& loads) const {
    loads.edge_byte = has_edges() ? vendor::load_if<uint8_t, uint32_t>(
                                        has_edge_byte(), data_, base_ + (start() + edge_offset()))
                                  : 0;
  }
  SHEAF_DEVICE void fetch(Loads& loads) const {
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kUnits; ++i)
      loads.units[i] = vendor::load_if<Access>(has_unit(i), data_, unit_offset(i));
  }

  SHEAF_DEVICE Codes<kBits> get(const Loads& loads) const {
    Units units;
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kUnits; ++i)
      units.at[i] = bit_cast<Unit>(vendor::pinned(loads.units[i]));
    if (has_edges()) realign_loaded(units.at, vendor::pinned(loads.edge_byte));
    units_to_runs(units.at);
    return bit_cast<Codes<kBits>>(units);
  }

  // ---- So has storing, since the first step serves every destination of a format ----

  static SHEAF_DEVICE Units units_of(const Codes<kBits>& codes) {
    auto units = bit_cast<Units>(codes);
    runs_to_units(units.at);
    return units;
  }

  SHEAF_DEVICE void store(const Units& units) const {
    Unit first = {};
    Unit last = {};
    SHEAF_UNROLL
    for (uint32_t i = 0; i <= kUnits; ++i) {
      const Unit unit = skew_ != 0 ? as_in_memory(units.at, i) : units.at[i % kUnits];
      if (i < kUnits) vendor::store_if(has_unit(i), data_, unit_offset(i), bit_cast<Access>(unit));
      if (i == 0) first = unit;
      last = choose(i == last_unit() / kWarpLanes, unit, last);
    }
    if (!has_edges()) return;
    const Unit edge =
        choose(lane() < kLastEdgeLane, shuffle(first, 0), shuffle(last, last_unit() % kWarpLanes));
    const uint32_t word = pick(edge.at, lane() / 4 % kUnitWords);
    vendor::store_if(has_edge_byte(), data_, base_ + (start() + edge_offset()),
                     static_cast<uint8_t>(word >> lane() % 4 * 8));
  }

 private:
  SHEAF_DEVICE uint32_t lane() const { return thread_ % kWarpLanes; }
  SHEAF_DEVICE uint32_t start() const { return thread_ / kWarpLanes * kWarpBytes; }
  SHEAF_DEVICE uint32_t lane_offset() const { return start() + lane() * kUnitBytes; }

  SHEAF_DEVICE size_t unit_offset(uint32_t i) const {
    return base_ + lane_offset() + i * kStripeBytes;
  }
  // Whether all of the lane's unit i is the warp's.
  SHEAF_DEVICE bool has_unit(uint32_t i) const {
    const int32_t room = limit_ - static_cast<int32_t>(lane_offset());
    const bool is_first_edge = i == 0 && lane() == 0 && skew_ != 0;
    return !is_first_edge && room >= static_cast<int32_t>(i * kStripeBytes + kUnitBytes);
  }

  // This is the same for all warps of a block.
  SHEAF_DEVICE bool has_edges() const { return (skew_ | limit_) % kUnitBytes != 0; }
  // From the warp's first unit to the end of its bytes.
  SHEAF_DEVICE uint32_t extent() const {
    const int32_t room = scalar::maximum(limit_ - static_cast<int32_t>(start()), 0);
    return scalar::minimum(static_cast<uint32_t>(room), kWarpBytes + skew_);
  }
  // The number of the last edge among the warp's units. With a skew, it may follow the lanes' own.
  SHEAF_DEVICE uint32_t last_unit() const { return extent() / kUnitBytes; }
  SHEAF_DEVICE uint32_t edge_offset() const {
    return choose(lane() < kLastEdgeLane, 0, last_unit()) * kUnitBytes + lane() % kLastEdgeLane;
  }
  SHEAF_DEVICE bool has_edge_byte() const {
    const bool has_edge = lane() >= kLastEdgeLane || skew_ != 0;
    return has_edge && lane() % kLastEdgeLane < kUnitBytes && edge_offset() >= skew_ &&
           edge_offset() < extent();
  }

  // Puts the edges in their places, and moves all bytes down by the skew.
  SHEAF_DEVICE void realign_loaded(Unit (&units)[kUnits], uint32_t edge_byte) const {
    const uint32_t lane = this->lane();
    uint32_t word = edge_byte << lane % 4 * 8;
    word |= shuffle(word, lane ^ 1);
    word |= shuffle(word, lane ^ 2);
    const auto edge_from = [word](uint32_t first_lane) {
      Unit edge;
      SHEAF_UNROLL
      for (uint32_t i = 0; i < kUnitWords; ++i) edge.at[i] = shuffle(word, first_lane + 4 * i);
      return edge;
    };
    const Unit last = edge_from(kLastEdgeLane);
    if (skew_ != 0) units[0] = choose(lane == 0, edge_from(0), units[0]);
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kUnits; ++i)
      units[i] = choose(i * kWarpLanes + lane == last_unit(), last, units[i]);
    if (skew_ == 0) return;
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kUnits; ++i) {
      const Unit sent =
          choose(lane == 0, i + 1 < kUnits ? units[(i + 1) % kUnits] : last, units[i]);
      units[i] = bytes_from(skew_, units[i], shuffle(sent, (lane + 1) % kWarpLanes));
    }
  }

  // The lane's aligned unit i, once all bytes have moved up by the skew.
  SHEAF_DEVICE Unit as_in_memory(const Unit (&units)[kUnits], uint32_t i) const {
    const uint32_t lane = this->lane();
    const Unit& own = units[i % kUnits];
    const Unit sent = choose(lane == kWarpLanes - 1, units[(i + kUnits - 1) % kUnits], own);
    return bytes_from(kUnitBytes - skew_, shuffle(sent, (lane - 1) % kWarpLanes), own);
  }

  uint32_t thread_;
  uint32_t skew_;
  int32_t limit_;  // the buffer ends so many bytes after `base_`, or later than the tile does
  uint8_t* data_;
  size_t base_;  // the offset of the tile's first unit
};

// The codes and scales of the next few inputs, which have one format.
template <class Alignment>
class Slots {
 public:
  SHEAF_DEVICE bool is_empty() const { return inputs_ == 0; }

  // Loads input j of the tile, and the rest of its batch.
  SHEAF_DEVICE void fill(const SumLaunch& launch, const Tile& tile, uint32_t j) {
    inputs_ = launch.buffers[j].batch;
    const uint32_t width = launch.buffers[j].width;
    if (width == 32) {
      fill<32>(launch, tile, j);
    } else if (width == 16) {
      fill<16>(launch, tile, j);
    } else if (width == 8) {
      fill<8>(launch, tile, j);
    } else {
      fill<4>(launch, tile, j);
    }
  }

  // These are of the first input.
  SHEAF_DEVICE const uint32_t* words() const { return words_; }
  SHEAF_DEVICE uint32_t scale() const { return static_cast<uint8_t>(scales_); }

  // The other inputs move up, since a run-time index would put the slots on the stack.
  template <size_t kBits>
  SHEAF_DEVICE void drop_first() {
    constexpr uint32_t kWords = sizeof(Codes<kBits>) / 4;
    SHEAF_UNROLL
    for (uint32_t i = kWords; i != kSlotWords; ++i) words_[i - kWords] = words_[i];
    scales_ >>= 8;
    --inputs_;
  }

 private:
  template <size_t kBits>
  SHEAF_DEVICE void fill(const SumLaunch& launch, const Tile& tile, uint32_t j) {
    using Part = WarpPart<kBits, Alignment>;
    constexpr uint32_t kInputs = max_batch(kBits);
    constexpr uint32_t kWords = sizeof(Codes<kBits>) / 4;
    const uint32_t thread = vendor::unhoisted(vendor::index_in_block());
    const bool is_scaled = launch.buffers[j].scales != nullptr;
    // Every pointer is read first. To wait for one between two loads would hold up the second.
    Part parts[kInputs];
    const uint8_t* scale_buffers[kInputs];
    bool has_scales[kInputs];
    SHEAF_UNROLL
    for (uint32_t k = 0; k < kInputs; ++k) {
      const SumBuffer& input = launch.buffers[j + k];
      Tile wanted = tile;
      wanted.left = k < inputs_ ? tile.left - static_cast<int32_t>(input.ahead * kTileElements) : 0;
      parts[k] = Part(vendor::pinned_uniform(input.data), wanted, thread);
      has_scales[k] = kBits <= 8 && is_scaled && wanted.has_scale(thread);
      scale_buffers[k] = input.scales;
    }
    typename Part::Loads loads[kInputs];
    uint32_t scales[kInputs];
    SHEAF_UNROLL
    for (uint32_t k = 0; k < kInputs; ++k) {
      scales[k] = vendor::load_if<uint8_t, uint32_t>(has_scales[k], scale_buffers[k],
                                                     tile.scale_index(thread));
      parts[k].fetch_edges(loads[k]);
    }
    SHEAF_UNROLL
    for (uint32_t k = 0; k < kInputs; ++k) parts[k].fetch(loads[k]);
    scales_ = 0;
    SHEAF_UNROLL
    for (uint32_t k = 0; k < kInputs; ++k) {
      const Codes<kBits> codes = parts[k].get(loads[k]);
      SHEAF_UNROLL
      for (uint32_t i = 0; i < kWords; ++i) words_[k * kWords + i] = codes.at[i];
      scales_ |= uint64_t{vendor::pinned(scales[k])} << 8 * k;
    }
  }

  uint32_t inputs_ = 0;
  uint32_t words_[kSlotWords] = {};
  uint64_t scales_ = 0;  // a byte for each input
};

}  // namespace sheaf::kernel
