// The unrolled GPU loop.
//
// A task is cut into items, one per thread. Most are columns: a few packs from every source. The
// bytes before and after the columns are items of one element each.
#pragma once

#include <sheaf/kernel/pack.h>
#include <sheaf/kernel/tuning.h>

namespace sheaf::kernel {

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
constexpr size_t kMostSpanPacks = 4;
struct InColumns {};
struct OneByOne {};

// How a reduction is cut up and unrolled.
template <class R, class Alignment>
struct Tuning {
  using Form = decltype(pack_form(R{}, typename R::Op{}));
  using Codec = scalar::CodecOf<Form>;
  static constexpr size_t kSpanBytes = span_of(sizeof(typename Form::Element));
  static constexpr size_t kSpanPacks = kSpanBytes / kPackBytes;
  using Cut = std::conditional_t<kSpanPacks <= kMostSpanPacks, InColumns, OneByOne>;
  static constexpr size_t kLanes = kSpanBytes / sizeof(typename Form::Element);
  static constexpr size_t kLaneBytes = sizeof(typename Codec::Accumulator);

  // Arithmetic on 64 bits needs registers of its own.
  static constexpr bool kIsLight =
      kSpanPacks == 1 && kLanes * kLaneBytes <= (kLaneBytes < 8 ? 32 : 16);
  using Weight = std::conditional_t<(kSpanPacks > 2), SeveralPacks,
                                    std::conditional_t<kIsLight, FewRegisters, ManyRegisters>>;
  using Unrolled = decltype(depth_of(typename R::Op{}, Weight{}));
  static constexpr size_t kSpans = Unrolled::kSpans;
  static constexpr uint32_t kSources =
      Alignment::kMargin == 0 ? Unrolled::kAlignedSources : Unrolled::kShiftedSources;
};

// Neighbouring threads take neighbouring spans of a row, and a thread's spans are a row apart.
constexpr size_t kRowSpans = 32;

struct Split {
  size_t head;  // bytes before the first column
  size_t columns;
  size_t items;  // the columns, then the elements around them
};

// `margin` is the Alignment's own, or Aligned's where the sources are known to be aligned.
template <class R, class Alignment>
SHEAF_INLINE Split split_task(const Fold& fold, size_t margin) {
  constexpr size_t kElement = sizeof(typename R::Element);
  using Tuned = Tuning<R, Alignment>;
  constexpr size_t kColumn = Tuned::kSpans * Tuned::kSpanBytes;
  constexpr size_t kLine = 128;  // rows start on a cache line of the destination
  size_t head = margin + (0 - reinterpret_cast<uintptr_t>(fold.dst) - margin) % kLine;
  for (size_t line = 1; line < Tuned::kSpanPacks && head % kElement != 0; ++line) head += kLine;
  // A complex destination that is aligned only to its parts never reaches such a line.
  if (Tuned::kSpanPacks > kMostSpanPacks || head % kElement != 0 || fold.bytes < head + margin) {
    return {0, 0, fold.bytes / kElement};
  }
  const size_t columns = (fold.bytes - head - margin) / (kColumn * kRowSpans) * kRowSpans;
  const size_t edge_bytes = fold.bytes - columns * kColumn;
  return {head, columns, columns + edge_bytes / kElement};
}

// One thread's accumulators for one column.
template <class R, class Alignment>
class Column {
  using Tuned = Tuning<R, Alignment>;
  using Codec = typename Tuned::Codec;
  using Lanes = Array<typename Tuned::Form::Element, Tuned::kLanes>;
  using Span = Array<Pack, Tuned::kSpanPacks>;
  using Op = typename R::Op;
  static constexpr size_t kRowBytes = kRowSpans * Tuned::kSpanBytes;
  using Loads = Alignment[Tuned::kSpans][Tuned::kSpanPacks];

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
    for (size_t p = 0; p < Tuned::kSpans; ++p) {
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kSpanPacks; ++i)
        loads[p][i].fetch(address + p * kRowBytes + i * kPackBytes);
    }
  }

  template <class Stage>
  SHEAF_DEVICE void take(Stage stage, const Loads& loads) {
    SHEAF_UNROLL
    for (size_t p = 0; p < Tuned::kSpans; ++p) {
      Span span;
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kSpanPacks; ++i) span.at[i] = loads[p][i].get();
      const auto lanes = bit_cast<Lanes>(span);
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kLanes; ++i) {
        update(stage, results_[p * Tuned::kLanes + i],
               scalar::enter(Op{}, Codec::widen(lanes.at[i])));
      }
    }
  }

  SHEAF_DEVICE void store(uint8_t* dst) const {
    SHEAF_UNROLL
    for (size_t p = 0; p < Tuned::kSpans; ++p) {
      Lanes lanes;
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kLanes; ++i) {
        lanes.at[i] = Codec::narrow(results_[p * Tuned::kLanes + i]);
      }
      const auto span = bit_cast<Span>(lanes);
      SHEAF_UNROLL
      for (size_t i = 0; i < Tuned::kSpanPacks; ++i)
        store_pack(dst + p * kRowBytes + i * kPackBytes, span.at[i]);
    }
  }

  Accumulator results_[Tuned::kSpans * Tuned::kLanes] = {};
};

template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_column(InColumns, const Fold& fold, const Sources& sources, size_t offset) {
  Column<R, Alignment>().run(fold, sources, offset);
}
template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_column(OneByOne, const Fold&, const Sources&, size_t) {}

// The share of thread `thread` among `threads`. Any group of threads can run a task this way.
template <class R, class Alignment, class Sources>
SHEAF_DEVICE void fold_share(const Fold& fold, const Sources& sources, const Split& split,
                             size_t thread, size_t threads) {
  using Tuned = Tuning<R, Alignment>;
  constexpr size_t kColumn = Tuned::kSpans * Tuned::kSpanBytes;
  size_t item = thread;
  for (; item < split.columns; item += threads) {
    const size_t lane = item % kRowSpans;
    const size_t offset = split.head + (item - lane) * kColumn + lane * Tuned::kSpanBytes;
    fold_column<R, Alignment>(typename Tuned::Cut{}, fold, sources, offset);
  }
  for (; item < split.items; item += threads) {
    size_t offset = (item - split.columns) * sizeof(typename R::Element);
    if (offset >= split.head) offset += split.columns * kColumn;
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
SHEAF_KERNEL(kBlockThreads)
void reduce_kernel(const Parameters<Sources> task) {
  fold_share<R, Alignment>(task.fold, task.sources, task.split, vendor::thread_index(),
                           vendor::thread_count());
}
}  // namespace SHEAF_VENDOR_NAMESPACE

// Beyond `most`, each thread takes several items.
inline unsigned blocks_for(const Split& split, unsigned most) {
  const size_t wanted = (split.items + kBlockThreads - 1) / kBlockThreads;
  return wanted < most ? static_cast<unsigned>(wanted) : most;
}

}  // namespace sheaf::kernel
