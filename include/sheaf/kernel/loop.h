// The unrolled GPU loop.
//
// A task is cut into items, one per thread. Most are columns: a few packs from every source. The
// bytes before and after the columns are items of one element each.
#pragma once

#include <sheaf/kernel/pack.h>

namespace sheaf::kernel {

// What a pack is cut into: whole words, where the operator can treat small integers all at once.
template <class T, class Op>
Reduction<T, Op> pack_form(Reduction<T, Op>, AnyOp);
template <class T, class Op, class = std::enable_if_t<std::is_unsigned_v<T> && (sizeof(T) < 4)>>
Reduction<Packed<T>, Op> pack_form(Reduction<T, Op>, IgnoresSign);
template <class T>
Reduction<T, Prod> pack_form(Reduction<T, Prod>, Prod);

// The unroll depths, chosen to keep many loads in flight within about 64 registers.
template <class R, class Alignment>
struct Tuning {
  using Form = decltype(pack_form(R{}, typename R::Op{}));
  using Codec = scalar::CodecOf<Form>;
  static constexpr size_t kLanes = kPackBytes / sizeof(typename Form::Element);
  static constexpr size_t kLaneBytes = sizeof(typename Codec::Accumulator);

  // Arithmetic on 64 bits needs registers of its own.
  static constexpr size_t kPacks = kLanes * kLaneBytes <= (kLaneBytes < 8 ? 32 : 16) ? 2 : 1;
  static constexpr uint32_t kSources = sizeof(Alignment) == kPackBytes ? 4 : 2;
};

// Neighbouring threads take neighbouring packs of a row, and a thread's packs are a row apart.
constexpr size_t kRowPacks = 32;
constexpr size_t kRowBytes = kRowPacks * kPackBytes;

struct Split {
  size_t head;  // bytes before the first column
  size_t columns;
  size_t items;  // the columns, then the elements around them
};

// `margin` is the Alignment's own, or Aligned's where the sources are known to be aligned.
template <class R, class Alignment>
SHEAF_INLINE Split split_task(const Fold& fold, size_t margin) {
  constexpr size_t kElement = sizeof(typename R::Element);
  constexpr size_t kColumn = Tuning<R, Alignment>::kPacks * kPackBytes;
  constexpr size_t kLine = 128;  // rows start on a cache line of the destination
  const size_t head = margin + (0 - reinterpret_cast<uintptr_t>(fold.dst) - margin) % kLine;
  // A complex destination that is aligned only to its parts never reaches such a line.
  if (head % kElement != 0 || fold.bytes < head + margin) return {0, 0, fold.bytes / kElement};
  const size_t columns = (fold.bytes - head - margin) / (kColumn * kRowPacks) * kRowPacks;
  const size_t edge_bytes = fold.bytes - columns * kColumn;
  return {head, columns, columns + edge_bytes / kElement};
}

// One thread's accumulators for one column.
template <class R, class Alignment>
class Column {
  using Tuned = Tuning<R, Alignment>;
  using Codec = typename Tuned::Codec;
  using Lanes = Array<typename Tuned::Form::Element, Tuned::kLanes>;
  using Op = typename R::Op;
  using Loads = Alignment[Tuned::kPacks];

 public:
  template <class Sources>
  SHEAF_DEVICE void run(const Fold& fold, const Sources& sources, size_t offset) {
    uint32_t first = 0;
    do {
      const uint32_t left = fold.n_sources - first;
      // Left undefined, these would count as live all round the resident kernel's loop.
      Loads loads[Tuned::kSources] = {};
      SHEAF_UNROLL
      for (uint32_t s = 0; s < Tuned::kSources; ++s) {
        if (s == 0 || s < left) fetch(loads[s], source(sources, first + s) + offset);
      }
      if (first == 0) {
        take(Start{}, loads[0]);
      } else {
        take(Continue{}, loads[0]);
      }
      SHEAF_UNROLL
      for (uint32_t s = 1; s < Tuned::kSources; ++s) {
        if (s < left) take(Continue{}, loads[s]);
      }
      first += Tuned::kSources;
    } while (first < fold.n_sources);
    scalar::leave(Op{}, typename R::Kind{}, results_, fold.finish);
    store(fold.dst + offset);
  }

 private:
  using Accumulator = typename Codec::Accumulator;
  struct Start {};
  struct Continue {};

  static SHEAF_DEVICE void update(Start, Accumulator& result, Accumulator x) { result = x; }
  static SHEAF_DEVICE void update(Continue, Accumulator& result, Accumulator x) {
    result = scalar::combine(Op{}, result, x);
  }

  static SHEAF_DEVICE void fetch(Loads& loads, const uint8_t* address) {
    SHEAF_UNROLL
    for (size_t p = 0; p < Tuned::kPacks; ++p) loads[p].fetch(address + p * kRowBytes);
  }

  template <class Stage>
  SHEAF_DEVICE void take(Stage stage, const Loads& loads) {
    SHEAF_UNROLL
    for (size_t p = 0; p < Tuned::kPacks; ++p) {
      const auto lanes = bit_cast<Lanes>(loads[p].get());
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kLanes; ++i) {
        update(stage, results_[p * Tuned::kLanes + i],
               scalar::enter(Op{}, Codec::widen(lanes.at[i])));
      }
    }
  }

  SHEAF_DEVICE void store(uint8_t* dst) const {
    SHEAF_UNROLL
    for (size_t p = 0; p < Tuned::kPacks; ++p) {
      Lanes lanes;
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kLanes; ++i) {
        lanes.at[i] = Codec::narrow(results_[p * Tuned::kLanes + i]);
      }
      store_pack(dst + p * kRowBytes, bit_cast<Pack>(lanes));
    }
  }

  Accumulator results_[Tuned::kPacks * Tuned::kLanes] = {};
};

// The share of thread `thread` among `threads`. Any group of threads can run a task this way.
template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_share(const Fold& fold, const Sources& sources, const Split& split,
                             size_t thread, size_t threads) {
  constexpr size_t kColumn = Tuning<R, Alignment>::kPacks * kPackBytes;
  size_t item = thread;
  for (; item < split.columns; item += threads) {
    const size_t lane = item % kRowPacks;
    const size_t offset = split.head + (item - lane) * kColumn + lane * kPackBytes;
    Column<R, Alignment>().run(fold, sources, offset);
  }
  for (; item < split.items; item += threads) {
    size_t offset = (item - split.columns) * sizeof(typename R::Element);
    if (offset >= split.head) offset += split.columns * kColumn;
    scalar::fold_element<R, DeviceMemory>(fold, sources, offset);
  }
}

}  // namespace sheaf::kernel
