// The fused sum on the CPU. It goes through a task a tile at a time: kernels for the sources'
// formats add into the tile's float32 totals, which stay in the first-level cache, and kernels for
// the destinations' formats encode them. So no kernel is made for a pair of formats.
#pragma once

#include "core/task.h"
#include "cpu/simd/traffic.h"

namespace sheaf::cpu {

struct Tile {
  // Lengths are multiples of this, which as fp4 fills the widest vector.
  static constexpr size_t kStep = 128;
  static constexpr size_t kMaxElements = 1024;

  float* totals;  // aligned to a cache line
  size_t length;
};

// Consecutive buffers of one format.
struct Terms {
  // A kernel adds so many as a tree.
  static constexpr size_t kMaxInTree = 8;

  const uint8_t* data(size_t j) const { return static_cast<const uint8_t*>(list[2 * j]); }
  const uint8_t* scales(size_t j) const { return static_cast<const uint8_t*>(list[2 * j + 1]); }

  const void* const* list;  // as a task's
  const float* weights;
  size_t n;
  size_t first;    // the element at which the tile begins
  size_t ahead;    // by how many bytes to prefetch
  bool continues;  // whether the tile holds a sum already
};

// Where a tile goes in a destination.
struct Target {
  uint8_t* data;
  uint8_t* scales;
  bool floors_scales;
  Traffic traffic;  // kNonTemporal needs `data` on a cache line
};

struct SumKernels {
  using Add = void (*)(const Terms&, Tile);
  // From the first block alone. The terms' weights may be nullptr.
  using Sample = bool (*)(const Terms&, uint32_t divisor);
  struct OfFormat {
    Add add[2][2];  // by whether it is a tree, and whether it is weighted
    // A block format has to find the largest magnitude, and returns it. The others return 0.
    uint32_t (*encode)(Tile, const Target&);
    Sample has_tiny_terms;  // only lifted kernels have it
  };

  OfFormat formats[kFormatCount];
  void (*divide)(Tile, uint32_t divisor);
  uint32_t (*largest_magnitude)(Tile);  // as bits, so that a NaN is the largest
  void (*fence_nontemporal)();

  // The kernels for tiny values, or nullptr. Their tiles hold totals times 2^kLift, and can be
  // encoded if the largest magnitude is under kLiftedLimit.
  const SumKernels* lifted;
  static constexpr uint32_t kLift = 64;
  static constexpr uint32_t kLiftedLimit = (127 + 120) << 23;
  static constexpr uint32_t kMaxLiftedDivisor = 1 << 24;
};

const SumKernels& scalar_sum_kernels();
// `target` is one of Highway's that has reduction kernels.
const SumKernels* simd_sum_kernels(int64_t target);

}  // namespace sheaf::cpu
