// The launch tuning of GPU reductions, all of it. The kit's `sweep/` benchmarks time the
// alternatives.
#pragma once

#include <cstddef>

namespace sheaf::kernel {

constexpr unsigned kBlockThreads = 256;
// Enough that the hardware evens out the load, and few enough for the grid of any runtime.
constexpr unsigned kBlocksPerMultiprocessor = 256;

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
