#include "cpu/runtime/custom.h"

#include <algorithm>
#include <climits>
#include <cstring>

#include "cpu/runtime/machine.h"
#include "cpu/simd/scratch.h"

namespace sheaf::cpu {
namespace {

// A block stays in the first-level cache while the sources pass.
constexpr size_t kBlockBytes = 8 << 10;
static_assert(kBlockBytes >= SHEAF_MAX_ELEMENT_SIZE && kBlockBytes <= Scratch::kBytes);

// Folds `step` bytes at a time, into `scratch` unless that is nullptr.
void fold_blocks(const custom::Operator& op, const Fold& fold,
                 const kernel::ListedThenStrided& sources, size_t start, size_t step,
                 void* scratch) {
  for (size_t offset = start; offset < fold.bytes; offset += step) {
    const size_t bytes = std::min(step, fold.bytes - offset);
    const uint8_t* first = source(sources, 0) + offset;
    void* results = scratch != nullptr ? scratch : fold.dst + offset;
    if (results != first) std::memcpy(results, first, bytes);
    for (size_t j = 1; j < fold.n_sources; ++j) {
      op.combine(results, source(sources, j) + offset, bytes / op.element_size, op.context);
    }
    if (scratch != nullptr) std::memcpy(fold.dst + offset, scratch, bytes);
  }
}

void fold_by_callback(const custom::Operator& op, const Fold& fold,
                      const kernel::ListedThenStrided& sources, size_t start) {
  const size_t step = kBlockBytes / op.element_size * op.element_size;
  bool dst_is_read_later = false;
  for (size_t j = 1; j < fold.n_sources; ++j) dst_is_read_later |= source(sources, j) == fold.dst;
  if (!dst_is_read_later) return fold_blocks(op, fold, sources, start, step, nullptr);

  // It cannot wait for a block, whose holder may be a callback that waits for this one.
  const Scratch scratch;
  if (scratch.get() != nullptr) return fold_blocks(op, fold, sources, start, step, scratch.get());
  void* element = __builtin_alloca_with_align(op.element_size, 64 * CHAR_BIT);
  fold_blocks(op, fold, sources, start, op.element_size, element);
}

}  // namespace

void fold_custom(const ReduceTask& task, size_t start, size_t end) {
  Fold fold = task.fold;
  fold.bytes = end;
  const EitherLayout layout(task);
  const kernel::ListedThenStrided sources = layout.get();
  const custom::Operator& op = custom::of(fold.reduction);
  const sheaf_kernels_t& kernels = op.kernels[SHEAF_CPU];
  if (kernels.fold == nullptr) return fold_by_callback(op, fold, sources, start);
  const bool uses_avx2 = machine().has_avx2 && kernels.fold_with_avx2 != nullptr;
  (uses_avx2 ? kernels.fold_with_avx2 : kernels.fold)(fold, sources, start,
                                                      !machine().is_near(task.fold));
}

}  // namespace sheaf::cpu
