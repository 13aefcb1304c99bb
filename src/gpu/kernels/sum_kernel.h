// The fused sum's kernel. Each thread takes 32 elements through all of the sum, in registers.
//
// The alignment and the order are tags of the kernel. A format is a tag of the code
// that loads, decodes or encodes it, and a branch that all threads take alike chooses that code. So
// a kernel holds each format once, and none is made for a pair of formats.
#pragma once

#include "gpu/kernels/sum_codes.h"
#include "gpu/kernels/sum_memory.h"
#include "gpu/runtime/vendor/device.h"

namespace sheaf::kernel {

// ---- The order tags. `settle` follows the addition of each source. ----

struct LeftToRight {
  SHEAF_DEVICE void settle(Values&, uint32_t, bool) {}
};

// Pairs of sources are added in registers. Finished subtrees of them wait on the stack, one for
// each bit of their count.
struct Tree {
  static constexpr uint32_t kLevels = 7;
  static_assert(FusedSum::kMaxBuffers <= 2 << kLevels);

  SHEAF_DEVICE void settle(Values& totals, uint32_t j, bool is_last) {
    if (j % 2 == 0 && !is_last) return;
    uint32_t level = 0;
    SHEAF_DO_NOT_UNROLL
    for (uint32_t pairs = j / 2; is_last ? pairs != 0 : pairs % 2 != 0; pairs /= 2, ++level) {
      if (pairs % 2 == 0) continue;
      SHEAF_UNROLL
      for (size_t i = 0; i < kThreadElements; ++i) totals[i] += subtrees[level][i];
    }
    if (is_last) return;
    SHEAF_UNROLL
    for (size_t i = 0; i < kThreadElements; ++i) {
      subtrees[level][i] = totals[i];
      totals[i] = -0.0F;
    }
  }

  alignas(kPackBytes) Values subtrees[kLevels];
};

// ---- Adding ----

template <class F, class Alignment>
SHEAF_DEVICE void add_first(F format, Slots<Alignment>& slots, float weight, Values& totals) {
  add_codes(format, slots.words(), slots.scale(), weight, totals);
  slots.template drop_first<F::kBits>();
}

template <class... Fs, class Alignment>
SHEAF_DEVICE void add_first(List<Fs...>, uint32_t format, Slots<Alignment>& slots, float weight,
                            Values& totals) {
  static_cast<void>(((format == Fs::kId && (add_first(Fs{}, slots, weight, totals), true)) || ...));
}

template <class Alignment, class Order>
SHEAF_DEVICE void add_inputs(const SumLaunch& launch, const Tile& tile, Slots<Alignment>& slots,
                             Order& order, Values& totals) {
  const FusedSum& sum = launch.sum;
  // -0 is the one value that changes no term that it is added to.
  SHEAF_UNROLL
  for (float& total : totals) total = -0.0F;
  SHEAF_DO_NOT_UNROLL
  for (uint32_t j = 0; j < sum.n_inputs; ++j) {
    if (slots.is_empty()) slots.fill(launch, tile, j);
    add_first(Formats{}, launch.buffers[j].format, slots, launch.buffers[j].weight, totals);
    const bool is_last = j + 1 == sum.n_sources;
    if (j < sum.n_sources) order.settle(totals, j, is_last);
    if (is_last && sum.divisor != 1) scalar::divide_all(totals, sum.divisor);
  }
  // An infinite weight may have made NaNs beyond the count.
  if (tile.left < int32_t{kTileElements}) {
    const uint32_t thread = vendor::unhoisted(vendor::index_in_block());
    SHEAF_UNROLL
    for (uint32_t i = 0; i < kThreadElements; ++i)
      totals[i] = tile.has_element(thread, i) ? totals[i] : 0;
  }
}

// ---- The largest magnitudes, as the bits of floats ----

using RunMaxima = Array<uint32_t, kRuns>;

SHEAF_DEVICE RunMaxima largest_of_runs(const Values& totals) {
  RunMaxima maxima = {};
  SHEAF_UNROLL
  for (uint32_t i = 0; i < kThreadElements; ++i) {
    uint32_t& largest = maxima.at[i / kRunElements];
    largest = scalar::maximum(largest, scalar::magnitude_bits(totals[i]));
  }
  return maxima;
}

SHEAF_DEVICE uint32_t largest_of_thread(const RunMaxima& maxima) {
  uint32_t largest = 0;
  SHEAF_UNROLL
  for (const uint32_t of_run : maxima.at) largest = scalar::maximum(largest, of_run);
  return largest;
}

// Of the block whose scale is this lane's.
SHEAF_DEVICE uint32_t largest_of_block(RunMaxima maxima) {
  const uint32_t lane = lane_index();
  SHEAF_UNROLL
  for (uint32_t distance = 1; distance < kLanesPerScale; distance *= 2) {
    const RunMaxima other = shuffle(maxima, lane ^ distance);
    SHEAF_UNROLL
    for (uint32_t run = 0; run < kRuns; ++run)
      maxima.at[run] = scalar::maximum(maxima.at[run], other.at[run]);
  }
  // Four neighbours now have the maxima of the same four blocks, and each passes one on.
  const uint32_t first_run = lane * kLanesPerScale;
  return shuffle(pick(maxima.at, lane % kRuns), first_run % kWarpLanes + first_run / kWarpLanes);
}

// ---- Storing ----

template <class Element>
SHEAF_DEVICE uint32_t scale_for(Unscaled, Element, uint32_t, bool) {
  return 0;
}
template <class Element>
SHEAF_DEVICE uint32_t scale_for(MxScaled, Element element, uint32_t largest, bool floors) {
  return scalar::choose_scale(element, largest, floors);
}

SHEAF_DEVICE void store_scale(Unscaled, const Tile&, const SumBuffer&, uint32_t, uint32_t) {}
SHEAF_DEVICE void store_scale(MxScaled, const Tile& tile, const SumBuffer& destination,
                              uint32_t thread, uint32_t scale) {
  vendor::store_if(tile.has_scale(thread), destination.scales, tile.scale_index(thread),
                   static_cast<uint8_t>(scale));
}

// A format is encoded once, however many destinations have it.
template <class F, class Alignment>
SHEAF_DEVICE void store_as(const SumLaunch& launch, const Tile& tile, const Values& totals,
                           uint32_t largest) {
  using Part = WarpPart<F::kBits, Alignment>;
  if ((launch.destination_formats >> F::kId & 1) == 0) return;
  const typename F::Scaling scaling{};
  const uint32_t scale =
      scale_for(scaling, typename F::Element{}, largest, launch.sum.floors_scales);
  const typename Part::Units units = Part::units_of(encode_totals(F{}, totals, scale));
  SHEAF_DO_NOT_UNROLL
  for (uint32_t j = launch.first_destination; j < launch.end_of_destinations; ++j) {
    if (launch.buffers[j].format != F::kId) continue;
    const uint32_t thread = vendor::unhoisted(vendor::index_in_block());
    Part(launch.buffers[j].data, tile, thread).store(units);
    store_scale(scaling, tile, launch.buffers[j], thread, scale);
  }
}

template <class Alignment, class Widest, class... Others>
SHEAF_DEVICE void store_totals(List<Widest, Others...>, const SumLaunch& launch, const Tile& tile,
                               const Values& totals) {
  const RunMaxima maxima = largest_of_runs(totals);
  if (launch.sum.non_finite != nullptr && largest_of_thread(maxima) >= launch.sum.min_overflow)
    vendor::poke(launch.sum.non_finite, 1);
  const uint32_t largest = launch.has_scaled_destination ? largest_of_block(maxima) : 0;
  (store_as<Others, Alignment>(launch, tile, totals, largest), ...);
  // Last, so that its codes can take the registers of the totals.
  store_as<Widest, Alignment>(launch, tile, totals, largest);
}

template <class Alignment, class Order>
SHEAF_KERNEL(SumShape::kThreads, SumShape::kActiveBlocks)
void sum_kernel(const SumLaunch launch) {
  Slots<Alignment> slots;
  Order order;
  for (size_t index = size_t{vendor::block_index()} * launch.tiles_at_once;; ++index) {
    const Tile tile(index, launch.sum.count);
    if (tile.left == 0) return;
    Values totals;
    add_inputs(launch, tile, slots, order, totals);
    store_totals<Alignment>(Formats{}, launch, tile, totals);
    if (slots.is_empty()) index += (vendor::block_count() - 1) * launch.tiles_at_once;
  }
}

}  // namespace sheaf::kernel
