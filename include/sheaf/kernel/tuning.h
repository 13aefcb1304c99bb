// The tuning of GPU launches. The kit's `sweep/` benchmarks time the alternatives for reductions.
#pragma once

#include <cstddef>

namespace sheaf::kernel {

constexpr unsigned kBlockThreads = 256;
// Enough that the hardware evens out the load, and few enough for the grid of any runtime.
constexpr unsigned kBlocksPerMultiprocessor = 256;

// Each coding block makes its own tables, so a large task has fewer than a reduction would.
constexpr size_t kCodingBlocksPerMultiprocessor = 32;
constexpr size_t kCodingPacks = 2;  // that a thread takes from each shard

// What a block of a merged or resident launch does in one pass of the loop, for most types.
constexpr size_t kTeamBlockBytes = 8 << 10;
// Beyond this, a task's own time begins to outweigh that of the launch that merging saves.
constexpr size_t kMostBlocksOfMergedTask = 32;
// What one resident block may read for one task. With more, the whole device would repay a launch.
constexpr size_t kMostBytesPerResidentBlock = 64 << 10;

// What a thread's accumulators for one span take.
struct FewRegisters {};
struct ManyRegisters {};
struct SeveralPacks {};

// A thread has this many spans of this many sources in flight, within about 64 registers. A shifted
// load takes twice the registers of an aligned one.
template <size_t kSpanCount, unsigned kIfAligned, unsigned kIfShifted>
struct Depth {
  static constexpr size_t kSpans = kSpanCount;
  static constexpr unsigned kAlignedSources = kIfAligned;
  static constexpr unsigned kShiftedSources = kIfShifted;
};

// clang-format off
template <class Op> Depth<2, 4, 2> depth_of(Op, FewRegisters);
template <class Op> Depth<1, 4, 2> depth_of(Op, ManyRegisters);
template <class Op> Depth<1, 2, 1> depth_of(Op, SeveralPacks);
// clang-format on

}  // namespace sheaf::kernel
