#include "cpu/runtime/sum.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

namespace sheaf::cpu {
namespace {

using kernel::kBlockElements;

// Beyond the caches, each source is prefetched by its share of the first figure, within the others.
constexpr size_t kAllPrefetchBytes = 20 << 10;
constexpr size_t kMinPrefetchBytes = 1 << 10;
constexpr size_t kMaxPrefetchBytes = 4 << 10;
// There the plain formats wait for memory, and a shorter tile leaves shorter gaps in their loads.
constexpr size_t kFarPlainTileElements = 512;

// Data is tested for tiny values once in so many tiles.
constexpr size_t kTilesPerSample = 4;

// The tags for a tile: read and written where it lies, or through a padded copy of each buffer.
struct Whole {};
struct Partial {
  size_t count;
};

class Summation {
 public:
  Summation(const SumTask& task, const Machine& chosen)
      : task_(task), sum_(task.sum), direct_(*chosen.sum) {
    size_t bits = 0;
    for (size_t j = 0; j < sum_.n_buffers; ++j) {
      bits += task.format(j).bits;
      has_blocks_ |= task.format(j).has_scales;
      scans_ &= j < sum_.n_inputs || !task.format(j).has_scales;
    }
    may_lift_ = direct_.lifted != nullptr && sum_.divisor <= SumKernels::kMaxLiftedDivisor &&
                gains_by_lifting(chosen);
    is_far_ = sum_.count / 8 * bits >= chosen.nontemporal_bytes;
    tile_length_ = Tile::kMaxElements / plan_groups() / Tile::kStep * Tile::kStep;
    if (is_far_ && !has_blocks_) tile_length_ = std::min(tile_length_, kFarPlainTileElements);
  }

  void run(size_t start, size_t end) {
    if (const size_t head = elements_before_a_line(start); head != 0 && head < end - start) {
      sum_part(start, head);
      start += head;
    }
    if (is_far_) choose_traffic(start);
    const size_t ahead = is_far_ ? std::clamp(kAllPrefetchBytes / sum_.n_sources, kMinPrefetchBytes,
                                              kMaxPrefetchBytes)
                                 : 0;
    if (end - start >= kBlockElements) sample(start);
    for (size_t tiles = 0; end - start >= Tile::kStep; ++tiles) {
      if (tiles != 0 && tiles % kTilesPerSample == 0) sample(start);
      const size_t length = std::min(tile_length_, (end - start) / Tile::kStep * Tile::kStep);
      // A byte has at most two elements.
      ahead_ = sum_.count - start - length >= 2 * kMaxPrefetchBytes ? ahead : 0;
      sum_tile(Whole{}, start, length);
      start += length;
    }
    if (start != end) sum_part(start, end - start);
    if (is_far_) direct_.fence_nontemporal();
    // Workers may all store this, and it orders nothing else.
    if (sum_.non_finite != nullptr && largest_ >= sum_.min_overflow)
      __atomic_store_n(sum_.non_finite, 1, __ATOMIC_RELAXED);
  }

 private:
  // Finds the sources that one kernel can take, and returns how many tiles the order needs.
  size_t plan_groups() {
    size_t tiles = 1;
    for (size_t j = 0; j < sum_.n_sources; j += spans_[j]) {
      size_t alike = 1;
      while (j + alike < sum_.n_sources && task_.formats[j + alike] == task_.formats[j]) ++alike;
      size_t span = alike;
      if (sum_.is_tree) {
        // A subtree starts at a multiple of its size, and only the last may be short.
        const bool is_last = j + alike == sum_.n_sources;
        for (span = Terms::kMaxInTree; j % span != 0 || (span > alike && !is_last);) span /= 2;
        tiles = std::max<size_t>(tiles, __builtin_popcount(j) + (joins(j, span) ? 0 : 1));
      }
      spans_[j] = static_cast<uint8_t>(span);
    }
    return tiles;
  }

  // Additions alone are fast at any size, and blocks cost almost nothing to lift.
  bool gains_by_lifting(const Machine& chosen) const {
    const auto encodes = [this](sheaf_format_t format) {
      return std::count(task_.formats + sum_.n_inputs, task_.formats + sum_.n_buffers, format) != 0;
    };
    return has_blocks_ || (chosen.has_slow_subnormals && (sum_.is_weighted || sum_.divisor != 1 ||
                                                          encodes(SHEAF_FORMAT_FLOAT8_E4M3)));
  }

  // Chooses the kernels for the tiles from `first` on. Either kind gives the same bits.
  void sample(size_t first) {
    if (!may_lift_) return;
    bool is_tiny = false;
    for (size_t j = 0, n = 1; j < sum_.n_inputs; j += n) {
      const bool is_source = j < sum_.n_sources;
      n = is_source ? std::min<size_t>(spans_[j], sum_.n_sources - j) : 1;
      const float* weights = is_source && sum_.is_weighted ? task_.weights + j : nullptr;
      is_tiny |= direct_.lifted->formats[task_.formats[j]].has_tiny_terms(
          {task_.list + 2 * j, weights, n, first, 0, false}, sum_.divisor);
    }
    kernels_ = is_tiny ? direct_.lifted : &direct_;
  }

  // Whether, in a tree, the sum of these sources is added to the subtree before them at once.
  bool joins(size_t j, size_t span) const {
    return (j & span) != 0 || (j != 0 && j + span >= sum_.n_sources);
  }

  // Of the first destination. Blocks are counted from a buffer's start, and so allow no such head.
  size_t elements_before_a_line(size_t start) const {
    if (!is_far_ || has_blocks_) return 0;
    const FormatFacts& format = task_.format(sum_.n_inputs);
    return (0 - address(data_at(sum_.n_inputs, start))) % kCacheLine / format.alignment();
  }

  // In place, the loads have brought each line into the cache anyway.
  void choose_traffic(size_t start) {
    for (size_t j = sum_.n_inputs; j < sum_.n_buffers; ++j) {
      bool streams = address(data_at(j, start)) % kCacheLine == 0;
      for (size_t i = 0; i < sum_.n_inputs; ++i) streams &= task_.data(i) != task_.data(j);
      streams_[j] = streams;
    }
  }

  uint8_t* data_at(size_t j, size_t element) const {
    return task_.data(j) + task_.format(j).data_bytes(element);
  }
  uint8_t* scales_at(size_t j, size_t element) const {
    return task_.scales(j) + task_.format(j).scale_bytes(element);
  }

  template <class Extent>
  void sum_tile(Extent extent, size_t first, size_t length) {
    const Tile tile{totals_, length};
    do {
      add_sources(extent, first, tile);
      if (sum_.divisor != 1) kernels_->divide(tile, sum_.divisor);
      if (sum_.n_inputs != sum_.n_sources) add(extent, sum_.n_sources, 1, first, true, tile);
      clear_padding(extent, tile);
    } while (kernels_ != &direct_ && gives_up_lifting(tile));
    uint32_t largest = scans_ && kernels_ == &direct_ ? direct_.largest_magnitude(tile) : 0;
    for (size_t j = sum_.n_inputs; j < sum_.n_buffers; ++j)
      largest = std::max(largest, encode(extent, j, first, tile));
    if (kernels_ == &direct_) largest_ = std::max(largest_, largest);
  }

  // Either notes the largest total of a lifted tile, or goes back to the direct kernels.
  bool gives_up_lifting(Tile tile) {
    constexpr uint32_t kLiftBits = SumKernels::kLift << 23;
    const uint32_t largest = direct_.largest_magnitude(tile);
    if (largest >= SumKernels::kLiftedLimit) {
      kernels_ = &direct_;
      return true;
    }
    largest_ = std::max(largest_, std::max(largest, kLiftBits) - kLiftBits);
    return false;
  }

  // The copy lies in the last step of the totals, which even the deepest tree does not reach.
  uint8_t* staged() {
    static_assert(FusedSum::kMaxBuffers < (1 << Tile::kMaxElements / Tile::kStep) - 1);
    return reinterpret_cast<uint8_t*>(totals_ + Tile::kMaxElements - Tile::kStep);
  }

  // The copy is cleared, since stray subnormals in the padding would be slow.
  void sum_part(size_t first, size_t count) {
    std::memset(staged(), 0, Tile::kStep * sizeof(float));
    sum_tile(Partial{count}, first, Tile::kStep);
  }

  size_t span_at(Whole, size_t j) const { return spans_[j]; }
  static size_t span_at(Partial, size_t) { return 1; }

  // A tree keeps a stack of tiles: one finished subtree for each bit of the sources added so far.
  template <class Extent>
  void add_sources(Extent extent, size_t first, Tile top) {
    for (size_t j = 0, span = 0; j < sum_.n_sources; j += span) {
      span = span_at(extent, j);
      const size_t n = std::min<size_t>(span, sum_.n_sources - j);
      const bool continues = sum_.is_tree ? joins(j, span) : j != 0;
      if (!continues && j != 0) top.totals += top.length;
      add(extent, j, n, first, continues, top);
      for (size_t size = 2 * span; continues && top.totals != totals_ && joins_all(j, n, size);
           size *= 2) {
        const void* subtree[] = {std::exchange(top.totals, top.totals - top.length), nullptr};
        direct_.formats[SHEAF_FORMAT_FLOAT32].add[0][0]({subtree, nullptr, 1, 0, 0, true}, top);
      }
    }
  }

  // Whether the subtree that ends with these sources joins one of `size` too.
  bool joins_all(size_t j, size_t n, size_t size) const {
    return j + n == sum_.n_sources || (j & size) != 0;
  }

  SumKernels::Add kernel_for(size_t j, size_t n) const {
    const bool is_weighted = sum_.is_weighted && j < sum_.n_sources;
    return kernels_->formats[task_.formats[j]].add[sum_.is_tree && n > 1][is_weighted];
  }

  void add(Whole, size_t j, size_t n, size_t first, bool continues, Tile tile) const {
    kernel_for(j, n)({task_.list + 2 * j, task_.weights + j, n, first, ahead_, continues}, tile);
  }

  void add(Partial part, size_t j, size_t, size_t first, bool continues, Tile tile) {
    const FormatFacts& format = task_.format(j);
    std::memcpy(staged(), data_at(j, first), format.data_bytes(part.count));
    std::copy_n(scales_at(j, first), format.scale_bytes(part.count), staged_scales_);
    const void* list[] = {staged(), staged_scales_};
    kernel_for(j, 1)({list, task_.weights + j, 1, 0, 0, continues}, tile);
  }

  static void clear_padding(Whole, Tile) {}
  static void clear_padding(Partial part, Tile tile) {
    std::fill(tile.totals + part.count, tile.totals + tile.length, 0.0F);
  }

  uint32_t encode(Whole, size_t j, size_t first, Tile tile) const {
    const Traffic traffic = streams_[j] ? Traffic::kNonTemporal : Traffic::kCached;
    return kernels_->formats[task_.formats[j]].encode(
        tile, {data_at(j, first), scales_at(j, first), sum_.floors_scales, traffic});
  }

  uint32_t encode(Partial part, size_t j, size_t first, Tile tile) {
    const FormatFacts& format = task_.format(j);
    const uint32_t largest = kernels_->formats[task_.formats[j]].encode(
        tile, {staged(), staged_scales_, sum_.floors_scales, Traffic::kCached});
    std::memcpy(data_at(j, first), staged(), format.data_bytes(part.count));
    std::copy_n(staged_scales_, format.scale_bytes(part.count), scales_at(j, first));
    return largest;
  }

  alignas(kCacheLine) float totals_[Tile::kMaxElements];
  uint8_t staged_scales_[Tile::kStep / kBlockElements] = {};
  const SumTask& task_;
  const FusedSum& sum_;
  const SumKernels& direct_;
  const SumKernels* kernels_ = &direct_;
  size_t tile_length_;
  size_t ahead_ = 0;
  bool is_far_;
  bool may_lift_;
  bool has_blocks_ = false;
  bool scans_ = sum_.non_finite != nullptr;  // for the largest total, which no encoder gives
  uint32_t largest_ = 0;
  uint8_t spans_[FusedSum::kMaxBuffers];        // of the group that starts at each source
  std::bitset<FusedSum::kMaxBuffers> streams_;  // whether a destination goes around the caches
};

}  // namespace

void run_sum(const Machine& chosen, const SumTask& task, size_t start, size_t end) {
  Summation(task, chosen).run(start, end);
}

}  // namespace sheaf::cpu
