// The tuning of GPU launches. The kit times the alternatives to the first two shapes, and prints
// the best as lines that can take their place here.
#pragma once

#include <cstddef>

namespace sheaf::kernel {

// A thread issues its `kLoads` loads of 128 bits, and only then waits for any. The compiler keeps
// to few enough registers that `kActiveBlocks` fit a multiprocessor. The product of the first
// three, times 16, is therefore the bytes in flight there, of which HBM needs 48 to 64 KiB.
// A grid has at most `kGridBlocks` for each multiprocessor, and then threads take several turns.
template <unsigned kThreadCount, unsigned kActive, unsigned kLoadCount, unsigned kGrid>
struct Shape {
  static constexpr unsigned kThreads = kThreadCount;
  static constexpr unsigned kActiveBlocks = kActive;
  static constexpr unsigned kLoads = kLoadCount;
  static constexpr unsigned kGridBlocks = kGrid;
};

using ReduceShape = Shape<256, 4, 4, 256>;
// Each coding block makes its own tables, so a large task has fewer than a reduction would.
using CodingShape = Shape<256, 2, 6, 32>;
// The fused sum's loads are one float32 source. Narrower formats fill the same registers with more
// sources, or with more of each.
using SumShape = Shape<256, 2, 8, 256>;
// Each block of a total ends with atomic additions, so a large task has few.
using TotalShape = Shape<256, 2, 6, 4>;

// What a block of a merged or persistent launch does in one pass of the loop, with two sources.
constexpr size_t kDispatchBlockBytes = 8 << 10;
// Beyond this, a task's own time begins to outweigh that of the launch that merging saves.
constexpr size_t kMaxBlocksOfMergedTask = 32;
// What one persistent block may read for one task. With more, the whole device would repay a
// launch.
constexpr size_t kMaxBytesPerPersistentBlock = 64 << 10;

}  // namespace sheaf::kernel
