// What a launch of the fused sum is given, and how its elements are shared among threads.
//
// A block takes one tile at a time, and each of its warps 1,024 elements of that. A lane has four
// runs of eight elements, and neighbouring lanes have neighbouring runs. So a warp's accesses are
// contiguous in every format, and four lanes share a scale.
#pragma once

#include <sheaf/kernel/tuning.h>
#include <sheaf/kernel/warp.h>

#include "core/task.h"

namespace sheaf::kernel {

constexpr uint32_t kRunElements = 8;
constexpr uint32_t kRuns = 4;
constexpr uint32_t kThreadElements = kRuns * kRunElements;
constexpr uint32_t kWarpElements = kWarpLanes * kThreadElements;
constexpr uint32_t kTileElements = SumShape::kThreads * kThreadElements;
using Values = float[kThreadElements];

// Lane i loads, chooses and stores the scale of the warp's block i.
static_assert(kWarpElements / kBlockElements == kWarpLanes);
constexpr uint32_t kLanesPerScale = kBlockElements / kRunElements;

// A thread's elements of one buffer, in a format whose elements have kBits. A run is kBits / 4
// words.
template <size_t kBits>
using Codes = Array<uint32_t, kThreadElements * kBits / 32>;

// The words that a thread has in flight, and how many tiles of inputs those hold.
constexpr uint32_t kSlotWords = SumShape::kLoads * kPackBytes / 4;
SHEAF_INLINE constexpr uint32_t max_batch(size_t bits) {
  return kSlotWords * 32 / (kThreadElements * bits);
}

// The bytes that a lane moves with one instruction: a run, or for float32 half of one.
SHEAF_INLINE constexpr uint32_t access_bytes(size_t bits) { return bits < 16 ? bits : kPackBytes; }

struct SumBuffer {
  uint8_t* data;
  uint8_t* scales;  // or nullptr
  float weight;     // always applied, since a 1 changes nothing
  // These share a word, since AMD's scalar unit loads nothing narrower.
  uint32_t format : 8;
  uint32_t width : 8;  // of an element, in bits
  uint32_t batch : 8;  // how many inputs from this one on to load at once
  uint32_t ahead : 8;  // the tiles that `data` and `scales` have been moved on by
};

// Where the inputs of one tile would leave registers unused, a block loads several tiles at once.
// The inputs are then listed again for each further tile, before the destinations.
struct SumLaunch {
  static constexpr uint32_t kMaxTilesAtOnce = max_batch(4);

  uint32_t tiles_at_once;
  uint32_t first_destination;
  uint32_t end_of_destinations;
  uint32_t destination_formats : 31;  // a bit for each
  uint32_t has_scaled_destination : 1;
  FusedSum sum;
  SumBuffer buffers[FusedSum::kMaxBuffers + kMaxTilesAtOnce - 1];
};

// The same for all threads of a block, so that no branch on it parts the lanes of a warp.
struct Tile {
  SHEAF_DEVICE Tile(size_t index, size_t count) : first(index * kTileElements) {
    constexpr size_t kFar = SumLaunch::kMaxTilesAtOnce * kTileElements;
    left = static_cast<int32_t>(scalar::minimum(count - scalar::minimum(first, count), kFar));
  }

  // Whether the buffers are long enough to have a thread's element i.
  SHEAF_DEVICE bool has_element(uint32_t thread, uint32_t i) const {
    const uint32_t run = i / kRunElements * kWarpLanes + thread % kWarpLanes;
    const auto element = static_cast<int32_t>(thread / kWarpLanes * kWarpElements +
                                              run * kRunElements + i % kRunElements);
    return element < left;
  }
  SHEAF_DEVICE bool has_scale(uint32_t thread) const {
    return static_cast<int32_t>(thread * uint32_t{kBlockElements}) < left;
  }
  SHEAF_DEVICE size_t scale_index(uint32_t thread) const { return first / kBlockElements + thread; }

  size_t first;  // element
  int32_t left;  // the elements from there on, as far as a block looks ahead
};

}  // namespace sheaf::kernel
