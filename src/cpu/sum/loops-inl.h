// The fused sum's loops over a tile.
#include <cstring>

#include "cpu/sum/formats-inl.h"
#include "cpu/sum/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sheaf::cpu::HWY_NAMESPACE::sum {

HWY_INLINE Floats load_totals(Tile tile, size_t at) {
  return hn::Load(Full<float>(), tile.totals + at);
}

// The sums of kVectors vectors of elements, in registers.
template <size_t kVectors>
struct Sums {
  static constexpr size_t kElements = kVectors * kLanes;

  HWY_INLINE void load(Tile tile, size_t first) {
    SHEAF_UNROLL
    for (size_t i = 0; i < kVectors; ++i) at[i] = load_totals(tile, first + i * kLanes);
  }
  HWY_INLINE void store(Tile tile, size_t first) const {
    SHEAF_UNROLL
    for (size_t i = 0; i < kVectors; ++i)
      hn::Store(at[i], Full<float>(), tile.totals + first + i * kLanes);
  }
  HWY_INLINE void add_sums(const Sums& other) {
    SHEAF_UNROLL
    for (size_t i = 0; i < kVectors; ++i) at[i] = add(at[i], other.at[i]);
  }

  Floats at[kVectors];
};

// ---- Adding ----

HWY_INLINE Floats accumulate(Start, Floats, Floats term) { return term; }
HWY_INLINE Floats accumulate(Continue, Floats sum, Floats term) { return add(sum, term); }

// A tile takes half a line of each source's scales.
HWY_INLINE void prefetch_scales(Unscaled, const Terms&) {}
HWY_INLINE void prefetch_scales(MxScaled, const Terms& terms) {
  for (size_t j = 0; j < terms.n && terms.ahead != 0; ++j)
    hwy::Prefetch(terms.scales(j) + terms.first / kBlockElements + 2 * kCacheLine);
}

template <class F, class Weighting>
HWY_INLINE void decode_terms(F format, const Weighting& weighting, const uint8_t* data,
                             const uint8_t* scales, size_t block, Floats* terms) {
  decode_block(format, weighting, data, scales, block, terms);
}

// Adds source j's terms, from element `first` on, to the sums.
template <class F, class Weighting, class Stage, size_t kVectors>
HWY_INLINE void add_source(Stage stage, const Terms& terms, size_t j, size_t first,
                           Sums<kVectors>& sums) {
  constexpr size_t kBlockBytes = kBlockElements * F::kBits / 8;
  constexpr size_t kBlocks = kVectors / kBlockVectors;
  const size_t first_block = first / kBlockElements;
  const uint8_t* data = opaque(terms.data(j) + first * F::kBits / 8);
  SHEAF_UNROLL
  for (size_t line = 0; line < kBlocks * kBlockBytes; line += kCacheLine)
    hwy::Prefetch(data + terms.ahead + line);
  const Weighting weighting(terms.weights + j);
  SHEAF_UNROLL
  for (size_t block = 0; block < kBlocks; ++block) {
    Floats values[kBlockVectors];
    decode_terms(F{}, weighting, data + block * kBlockBytes, terms.scales(j), first_block + block,
                 values);
    SHEAF_UNROLL
    for (size_t i = 0; i < kBlockVectors; ++i) {
      Floats& sum = sums.at[block * kBlockVectors + i];
      sum = accumulate(stage, sum, values[i]);
    }
  }
}

// Adds what the tile holds already, if that counts.
template <class Step>
HWY_INLINE void join_tile(const Terms& terms, Tile tile, size_t at, Step& sums) {
  if (!terms.continues) return;
  Step before = {};
  before.load(tile, at);
  sums.add_sums(before);
}

// The loop over sources is unrolled so that each has loads of its own. A processor's prefetcher
// then sees a steady stride in each, which from the last-level cache doubles the speed.
template <class Weighting>
constexpr size_t kUnrolledSources = 7;

template <class F, class Weighting>
void add_in_order(const Terms& given, Tile tile) {
  using Step = Sums<8>;
  static_assert(Tile::kStep % Step::kElements == 0);
  constexpr size_t kUnrolled = kUnrolledSources<Weighting>;
  const Terms terms = given;  // so that the compiler knows that no store changes them
  prefetch_scales(typename F::Scaling{}, terms);
  for (size_t at = 0; at < tile.length; at += Step::kElements) {
    Step sums = {};
    add_source<F, Weighting>(Start{}, terms, 0, terms.first + at, sums);
    join_tile(terms, tile, at, sums);
    for (size_t j = 1; j < terms.n; j += kUnrolled) {
      SHEAF_UNROLL
      for (size_t k = 0; k < kUnrolled; ++k) {
        if (j + k >= terms.n) break;
        add_source<F, Weighting>(Continue{}, terms, j + k, terms.first + at, sums);
      }
    }
    sums.store(tile, at);
  }
}

// The tree of up to kSources sources from j on.
template <class F, class Weighting, class Step>
HWY_INLINE void add_tree(Count<2>, const Terms& terms, size_t j, size_t first, Step& sums) {
  add_source<F, Weighting>(Start{}, terms, j, first, sums);
  if (j + 1 < terms.n) add_source<F, Weighting>(Continue{}, terms, j + 1, first, sums);
}
template <class F, class Weighting, size_t kSources, class Step>
HWY_INLINE void add_tree(Count<kSources>, const Terms& terms, size_t j, size_t first, Step& sums) {
  add_tree<F, Weighting>(Count<kSources / 2>{}, terms, j, first, sums);
  if (j + kSources / 2 >= terms.n) return;
  Step right = {};
  add_tree<F, Weighting>(Count<kSources / 2>{}, terms, j + kSources / 2, first, right);
  sums.add_sums(right);
}

// The three levels of a tree of eight have their sums in registers at once.
template <class F, class Weighting>
void add_as_tree(const Terms& given, Tile tile) {
  using Step = Sums<HWY_TARGET == HWY_AVX3 ? 8 : HWY_MAX(4, kBlockVectors)>;
  const Terms terms = given;
  prefetch_scales(typename F::Scaling{}, terms);
  for (size_t at = 0; at < tile.length; at += Step::kElements) {
    Step sums = {};
    add_tree<F, Weighting>(Count<Terms::kMaxInTree>{}, terms, 0, terms.first + at, sums);
    join_tile(terms, tile, at, sums);
    sums.store(tile, at);
  }
}

void divide_tile(Tile tile, uint32_t divisor) {
  for (size_t at = 0; at < tile.length; at += Sums<8>::kElements) {
    Sums<8> sums = {};
    sums.load(tile, at);
    divide_all(sums.at, divisor);
    sums.store(tile, at);
  }
}

// ---- Magnitudes ----

// The largest in each lane, of kVectors vectors from `at` on.
template <size_t kVectors>
HWY_INLINE Vector<uint32_t> largest_in_lanes(Tile tile, size_t at) {
  auto largest = magnitude_bits(load_totals(tile, at));
  SHEAF_UNROLL
  for (size_t i = 1; i < kVectors; ++i)
    largest = maximum(largest, magnitude_bits(load_totals(tile, at + i * kLanes)));
  return largest;
}

HWY_INLINE uint32_t largest_lane(Vector<uint32_t> lanes) {
  return hn::GetLane(hn::MaxOfLanes(Full<uint32_t>(), lanes));
}

uint32_t largest_magnitude(Tile tile) {
  auto largest = hn::Zero(Full<uint32_t>());
  for (size_t at = 0; at < tile.length; at += 8 * kLanes)
    largest = maximum(largest, largest_in_lanes<8>(tile, at));
  return largest_lane(largest);
}

// Each of kBlocks blocks keeps its share of the lanes, in order. So with as many blocks as lanes,
// each lane has the largest of one block, for three instructions a block.
HWY_INLINE Vector<uint32_t> largest_of_blocks(Count<1>, Tile tile, size_t at) {
  return largest_in_lanes<kBlockVectors>(tile, at);
}
template <size_t kBlocks>
HWY_INLINE Vector<uint32_t> largest_of_blocks(Count<kBlocks>, Tile tile, size_t at) {
  const size_t middle = at + kBlocks / 2 * kBlockElements;
  const auto low = largest_of_blocks(Count<kBlocks / 2>{}, tile, at);
  const auto high = middle - at >= Tile::kStep && middle >= tile.length
                        ? low
                        : largest_of_blocks(Count<kBlocks / 2>{}, tile, middle);
  const Full<uint32_t> lanes;
  return maximum(hn::ConcatEven(lanes, high, low), hn::ConcatOdd(lanes, high, low));
}

// ---- Encoding ----

// The tag of a tile that holds the totals themselves, and is not lifted.
struct Direct {};

template <class Element>
HWY_INLINE Floats true_total(Direct, Element, Floats x) {
  return x;
}
template <class Element>
HWY_INLINE Vector<uint32_t> scales_for(Direct, Element element, Vector<uint32_t> maxima,
                                       bool floors) {
  return choose_scale(element, maxima, floors);
}
HWY_INLINE Floats factors_for(Direct, Vector<uint32_t> scales) {
  return reciprocal_of_scale(scales);
}

// What each block of a tile is multiplied by, before its elements are narrowed.
template <class Element, class Scaling, class Domain>
struct Factors {
  HWY_INLINE Factors(Tile, const Target&) {}
  static HWY_INLINE Floats apply(Floats x, size_t) { return true_total(Domain{}, Element{}, x); }

  static constexpr uint32_t largest = 0;
};

// Making these stores the scales. It takes all blocks at once, which hides the latency of each.
template <class Element, class Domain>
struct Factors<Element, MxScaled, Domain> {
  HWY_INLINE Factors(Tile tile, const Target& target) {
    const hn::Rebind<uint8_t, Full<float>> bytes;
    const size_t blocks = tile.length / kBlockElements;
    auto so_far = hn::Zero(Full<uint32_t>());
    for (size_t first = 0; first < blocks; first += kLanes) {
      const auto maxima = largest_of_blocks(Count<kLanes>{}, tile, first * kBlockElements);
      so_far = maximum(so_far, maxima);
      const auto scales = scales_for(Domain{}, Element{}, maxima, target.floors_scales);
      hn::Store(factors_for(Domain{}, scales), Full<float>(), of_block + first);
      uint8_t narrowed[kLanes];
      hn::StoreU(hn::U8FromU32(scales), bytes, narrowed);
      constexpr size_t kStepBlocks = Tile::kStep / kBlockElements;
      SHEAF_UNROLL
      for (size_t i = 0; i < kLanes; i += kStepBlocks) {
        if (first + i < blocks) std::memcpy(target.scales + first + i, narrowed + i, kStepBlocks);
      }
    }
    largest = largest_lane(so_far);
  }
  HWY_INLINE Floats apply(Floats x, size_t block) const {
    return multiply(x, broadcast(of_block[block]));
  }

  alignas(kVectorBytes) float of_block[Tile::kMaxElements / kBlockElements];
  uint32_t largest;
};

template <class F, class Traffic, class Scaled>
HWY_INLINE void store_tile(Traffic traffic, const Scaled& factors, Tile tile, uint8_t* data) {
  constexpr size_t kParts = 32 / F::kBits;
  for (size_t at = 0; at < tile.length; at += 8 * kLanes) {
    SHEAF_UNROLL
    for (size_t first = 0; first < 8; first += kParts, data += kVectorBytes) {
      Floats values[kParts];
      SHEAF_UNROLL
      for (size_t i = 0; i < kParts; ++i) {
        values[i] = factors.apply(load_totals(tile, at + (first + i) * kLanes),
                                  at / kBlockElements + (first + i) / kBlockVectors);
      }
      put(traffic, narrow(typename F::Element{}, values), data);
    }
  }
}

template <class F, class Domain>
uint32_t encode(Tile tile, const Target& target) {
  const Factors<typename F::Element, typename F::Scaling, Domain> factors(tile, target);
  target.traffic == Traffic::kNonTemporal ? store_tile<F>(NonTemporal{}, factors, tile, target.data)
                                          : store_tile<F>(Cached{}, factors, tile, target.data);
  return factors.largest;
}

}  // namespace sheaf::cpu::HWY_NAMESPACE::sum
HWY_AFTER_NAMESPACE();
