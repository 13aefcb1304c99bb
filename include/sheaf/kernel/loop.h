// The unrolled GPU loop.
//
// A task is cut into items, one per thread. Most are columns: a pack or a few from every source.
// The bytes before and after the columns are items of one element each.
#pragma once

#include <sheaf/kernel/tuning.h>
#include <sheaf/kernel/warp.h>

namespace sheaf::kernel {

constexpr unsigned kBlockThreads = ReduceShape::kThreads;

// What a pack is cut into: whole words, where the operator can treat small integers all at once.
template <class T, class Op>
Reduction<T, Op> pack_form(Reduction<T, Op>, AnyOp);
template <class T, class Op, class = std::enable_if_t<std::is_unsigned_v<T> && (sizeof(T) < 4)>>
Reduction<Packed<T>, Op> pack_form(Reduction<T, Op>, IgnoresSign);
template <class T>
Reduction<T, Prod> pack_form(Reduction<T, Prod>, Prod);

// A span is the least whole packs that hold whole elements.
SHEAF_INLINE constexpr size_t span_of(size_t element) {
  while (element % kPackBytes != 0) element *= 2;
  return element;
}

// An element whose size is no factor of a pack's goes several packs at a time: three for 12 or 24
// bytes. Beyond this many, elements go one to a thread.
constexpr size_t kMaxSpanPacks = 4;
struct InColumns {};
struct OneByOne {};

// The shape of a reduction's launch. A user's operator may need any number of registers.
template <class Op>
ReduceShape shape_of(Op);
template <class Functor>
Shape<ReduceShape::kThreads, 1, ReduceShape::kLoads, ReduceShape::kGridBlocks> shape_of(
    Custom<Functor>);

// How a reduction is cut up and unrolled.
template <class R>
struct Tuning : decltype(shape_of(typename R::Op{})) {
  using Form = decltype(pack_form(R{}, typename R::Op{}));
  using Conversion = scalar::ConversionOf<Form>;
  static constexpr size_t kSpanBytes = span_of(sizeof(typename Form::Element));
  static constexpr size_t kSpanPacks = kSpanBytes / kPackBytes;
  using Cut = std::conditional_t<kSpanPacks <= kMaxSpanPacks, InColumns, OneByOne>;
  static constexpr size_t kLanes = kSpanBytes / sizeof(typename Form::Element);

  // The spans that a thread has in flight.
  static constexpr uint32_t kSlots = (Tuning::kLoads + kSpanPacks - 1) / kSpanPacks;
  // With few sources a column has several rows, so that the slots are still full. This is the
  // logarithm of their number, since a GPU has no instruction to divide by it.
  static SHEAF_INLINE uint32_t row_bits_for(uint32_t n_sources) {
    uint32_t bits = 0;
    SHEAF_UNROLL
    for (uint32_t rows = 2; rows <= kSlots; rows *= 2) bits += rows * n_sources <= kSlots ? 1 : 0;
    return bits;
  }
};

// A row has a span for each lane of a warp. The lanes load and store neighbouring packs of it, and
// trade them if a span has several.
constexpr size_t kRowSpans = kWarpLanes;

struct Split {
  size_t head;  // bytes before the first column
  size_t columns;
  size_t items;   // the columns, then the elements around them
  uint32_t rows;  // of a column
};

// `margin` is the Alignment's own, or Aligned's where the sources are known to be aligned.
template <class R>
SHEAF_INLINE Split split_task(const Fold& fold, size_t margin) {
  constexpr size_t kElement = sizeof(typename R::Element);
  using Tuned = Tuning<R>;
  constexpr size_t kLine = 128;  // rows start on a cache line of the destination
  size_t head = margin + (0 - reinterpret_cast<uintptr_t>(fold.dst) - margin) % kLine;
  for (size_t line = 1; line < Tuned::kSpanPacks && head % kElement != 0; ++line) head += kLine;
  // Whole elements may reach no line, as behind a header. Then any vector will do.
  for (size_t pack = 1; pack < Tuned::kSpanPacks && head % kElement != 0; ++pack)
    head += kPackBytes;
  // A complex destination that is aligned only to its parts reaches neither.
  if (Tuned::kSpanPacks > kMaxSpanPacks || head % kElement != 0 || fold.bytes < head + margin) {
    return {0, 0, fold.bytes / kElement, 1};
  }
  const uint32_t row_bits = Tuned::row_bits_for(fold.n_sources);
  const size_t whole_rows = (fold.bytes - head - margin) / (kRowSpans * Tuned::kSpanBytes);
  const size_t columns = (whole_rows >> row_bits) * kRowSpans;
  const size_t edge_bytes = fold.bytes - (columns << row_bits) * Tuned::kSpanBytes;
  return {head, columns, columns + edge_bytes / kElement, 1U << row_bits};
}

// One thread's work on one column. Its rows are folded one after another, so that only one span has
// accumulators, which for an 8-bit type take four times the registers of the span itself.
template <class R, class Alignment>
class Column {
  using Tuned = Tuning<R>;
  using Conversion = typename Tuned::Conversion;
  using Lanes = Array<typename Tuned::Form::Element, Tuned::kLanes>;
  using Span = Array<Pack, Tuned::kSpanPacks>;
  using Op = typename R::Op;
  static constexpr size_t kRowBytes = kRowSpans * Tuned::kSpanBytes;
  static constexpr size_t kStripeBytes = kWarpLanes * kPackBytes;
  static constexpr uint32_t kSlots = Tuned::kSlots;

 public:
  template <class Sources>
  SHEAF_DEVICE void run(const Fold& fold, const Sources& sources, size_t offset, uint32_t rows) {
    uint32_t left = fold.n_sources;
    // One loop serves sources and rows. Of two, the compiler would make a copy for the first turn.
    SHEAF_DO_NOT_UNROLL
    for (uint32_t row = 0; row < rows;) {
      if (row == 0) fill_slots(sources, fold.n_sources - left, left, offset, rows);
      fold_slots(fold.n_sources - left, left);
      if (left > kSlots) {
        left -= kSlots;
        continue;
      }
      scalar::post_op(Op{}, typename R::Kind{}, results_, fold.finish);
      store(fold.dst + offset + row * kRowBytes);
      if (++row < rows) drop_slots(left);
    }
  }

 private:
  using Accumulator = typename Conversion::Accumulator;
  struct Start {};
  struct Continue {};

  // Fills the slots with the sources from `first` on, row after row.
  template <class Sources>
  SHEAF_DEVICE void fill_slots(const Sources& sources, uint32_t first, uint32_t left, size_t offset,
                               uint32_t rows) {
    // Every pointer is read first. To wait for one between two loads would hold up the second.
    const uint8_t* addresses[kSlots];
    uint32_t j = 0;
    SHEAF_UNROLL
    for (const uint8_t*& address : addresses) {
      address = vendor::pinned(source(sources, first + j) + offset);
      j = j + 1 < left ? j + 1 : 0;
      offset += j == 0 ? kRowBytes : 0;
    }
    // Left undefined, these would count as live all round the persistent kernel's loop.
    Alignment loads[kSlots][Tuned::kSpanPacks] = {};
    SHEAF_UNROLL
    for (uint32_t s = 0; s < kSlots; ++s) {
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kSpanPacks; ++i) {
        if (s == 0 || s < left * rows) loads[s][i].fetch(addresses[s] + i * kStripeBytes);
      }
    }
    SHEAF_UNROLL
    for (uint32_t s = 0; s < kSlots; ++s) {
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kSpanPacks; ++i) slots_[s].at[i] = loads[s][i].get();
    }
  }

  SHEAF_DEVICE void fold_slots(uint32_t first, uint32_t left) {
    if (first == 0) {
      add_span(Start{}, slots_[0]);
    } else {
      add_span(Continue{}, slots_[0]);
    }
    SHEAF_UNROLL
    for (uint32_t s = 1; s < kSlots; ++s) {
      if (s < left) add_span(Continue{}, slots_[s]);
    }
  }

  // Moves the others up, since a run-time index would put the slots on the stack.
  SHEAF_DEVICE void drop_slots(uint32_t count) {
    SHEAF_DO_NOT_UNROLL
    do {
      SHEAF_UNROLL
      for (uint32_t s = 1; s < kSlots; ++s) slots_[s - 1] = slots_[s];
    } while (--count != 0);
  }

  static SHEAF_DEVICE void update(Start, Accumulator& result, Accumulator x) { result = x; }
  static SHEAF_DEVICE void update(Continue, Accumulator& result, Accumulator x) {
    result = scalar::combine(Op{}, result, x);
  }

  template <class Stage>
  SHEAF_DEVICE void add_span(Stage stage, const Span& striped) {
    const Span span = striped_to_blocked(striped);
    // Through a copy of whole words, or clang would give each byte of each slot a register.
    Array<uint32_t, Tuned::kSpanBytes / 4> words;
    SHEAF_UNROLL
    for (size_t i = 0; i < Tuned::kSpanBytes / 4; ++i) words.at[i] = span.at[i / 4].at[i % 4];
    Accumulator values[Tuned::kLanes];
    scalar::widen_lanes(Conversion{}, bit_cast<Lanes>(words).at, values);
    SHEAF_UNROLL
    for (size_t i = 0; i < Tuned::kLanes; ++i) {
      update(stage, results_[i], scalar::pre_op(Op{}, values[i]));
    }
  }

  SHEAF_DEVICE void store(uint8_t* dst) const {
    Lanes lanes;
    scalar::narrow_lanes(Conversion{}, results_, lanes.at);
    const Span span = blocked_to_striped(bit_cast<Span>(lanes));
    SHEAF_UNROLL
    for (size_t i = 0; i < Tuned::kSpanPacks; ++i) store_pack(dst + i * kStripeBytes, span.at[i]);
  }

  Span slots_[kSlots] = {};
  Accumulator results_[Tuned::kLanes] = {};
};

template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_column(InColumns, const Fold& fold, const Sources& sources, size_t offset,
                              uint32_t rows) {
  Column<R, Alignment>().run(fold, sources, offset, rows);
}
template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_column(OneByOne, const Fold&, const Sources&, size_t, uint32_t) {}

// The share of thread `thread` among `threads`. Any group of whole warps can run a task this way.
template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_share(const Fold& fold, const Sources& sources, const Split& split,
                             size_t thread, size_t threads) {
  using Tuned = Tuning<R>;
  const size_t column_bytes = split.rows * Tuned::kSpanBytes;
  size_t item = thread;
  for (; item < split.columns; item += threads) {
    const size_t lane = item % kRowSpans;
    const size_t offset = split.head + (item - lane) * column_bytes + lane * kPackBytes;
    fold_column<R, Alignment>(typename Tuned::Cut{}, fold, sources, offset, split.rows);
  }
  for (; item < split.items; item += threads) {
    size_t offset = (item - split.columns) * sizeof(typename R::Element);
    if (offset >= split.head) offset += split.columns * column_bytes;
    scalar::fold_element<R, DeviceMemory>(fold, sources, offset);
  }
}

// ---- The kernel of an ordinary launch ----

template <class Sources>
struct Parameters {
  Fold fold;
  Split split;
  Sources sources;
};

inline namespace SHEAF_VENDOR_NAMESPACE {
template <class R, class Alignment, class Sources>
SHEAF_KERNEL(Tuning<R>::kThreads, Tuning<R>::kActiveBlocks)
void reduce_kernel(const Parameters<Sources> task) {
  constexpr size_t kThreads = Tuning<R>::kThreads;
  fold_share<R, Alignment>(task.fold, task.sources, task.split,
                           vendor::block_index() * kThreads + vendor::index_in_block(),
                           vendor::block_count() * kThreads);
}
}  // namespace SHEAF_VENDOR_NAMESPACE

// Beyond `most`, each thread takes several items.
inline unsigned blocks_for(const Split& split, unsigned most) {
  const size_t wanted = (split.items + kBlockThreads - 1) / kBlockThreads;
  return wanted < most ? static_cast<unsigned>(wanted) : most;
}

}  // namespace sheaf::kernel
