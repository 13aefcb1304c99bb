// The SIMD loop: one pass, in which each step reads every source before it stores.
// Included once per target, inside its namespace.

constexpr size_t kCacheLine = 64;
constexpr size_t kPrefetchDistance = 320;
// A task this short is over before the work of aligning it would pay.
constexpr size_t kLongestUnaligned = 512;

// In the core's own caches, long steps spread the cost of the loop over sources. Beyond them, a step
// of one line keeps the most streams in flight.
template <class Codec>
constexpr size_t units_per_step(Cached) {
  constexpr size_t kRegisters = 8;
  return kRegisters * kVectorBytes / (Codec::kParts * sizeof(typename Codec::Accumulator));
}
template <class Codec>
constexpr size_t units_per_step(Streamed) {
  return (kCacheLine + Codec::kBytes - 1) / Codec::kBytes;
}

template <size_t kBytes>
HWY_INLINE void look_ahead(Cached, const uint8_t*) {}
template <size_t kBytes>
HWY_INLINE void look_ahead(Streamed, const uint8_t* address) {
  SHEAF_UNROLL
  for (size_t line = 0; line < kBytes; line += kCacheLine) {
    hwy::Prefetch(address + kPrefetchDistance + line);
  }
}

// Makes the compiler address a step as one register plus constants. Left alone, g++ spends a
// register on each vector's offset, and spills the loop's own.
template <class T>
HWY_INLINE T* step_base(T* address) {
  asm("" : "+r"(address));
  return address;
}

// Folds kUnits units at `offset` in the sources, and stores them at `out`.
template <class R, size_t kUnits, class Traffic, class Sources>
HWY_INLINE void fold_step(Traffic traffic, const Fold& fold, const Sources& sources, size_t offset,
                          uint8_t* out) {
  using Codec = CodecOf<R>;
  constexpr size_t kParts = Codec::kParts;
  const typename R::Op op{};
  typename Codec::Accumulator results[kUnits * kParts];

  const uint8_t* in = step_base(source(sources, 0) + offset);
  look_ahead<kUnits * Codec::kBytes>(traffic, in);
  SHEAF_UNROLL
  for (size_t u = 0; u < kUnits; ++u) Codec::load(in + u * Codec::kBytes, results + u * kParts);
  SHEAF_UNROLL
  for (auto& result : results) result = enter(op, result);

  for (size_t j = 1; j < fold.n_sources; ++j) {
    in = step_base(source(sources, j) + offset);
    look_ahead<kUnits * Codec::kBytes>(traffic, in);
    SHEAF_UNROLL
    for (size_t u = 0; u < kUnits; ++u) {
      typename Codec::Accumulator parts[kParts];
      Codec::load(in + u * Codec::kBytes, parts);
      SHEAF_UNROLL
      for (size_t i = 0; i < kParts; ++i) {
        results[u * kParts + i] = combine(op, results[u * kParts + i], enter(op, parts[i]));
      }
    }
  }

  leave(op, typename R::Kind{}, results, fold.finish);
  SHEAF_UNROLL
  for (size_t u = 0; u < kUnits; ++u) {
    Codec::store(traffic, results + u * kParts, out + u * Codec::kBytes);
  }
}

// `bytes` is one unit or more, and a whole number of them.
template <class R, class Sources>
HWY_NOINLINE void fold_units(const Fold& fold, const Sources& sources, size_t offset, size_t bytes,
                             uint8_t* out) {
  constexpr size_t kUnit = CodecOf<R>::kBytes;
  const size_t end = offset + bytes;
  do {
    fold_step<R, 1>(Cached{}, fold, sources, offset, out);
    offset += kUnit;
    out += kUnit;
  } while (offset != end);
}

template <class R>
constexpr size_t kLineBytes = units_per_step<CodecOf<R>>(Streamed{}) * CodecOf<R>::kBytes;

// There is one line or more before `end`, and a whole number of them.
template <class R, class Sources>
HWY_NOINLINE void fold_lines(const Fold& fold, const Sources& sources, size_t offset, size_t end) {
  do {
    fold_step<R, kLineBytes<R> / CodecOf<R>::kBytes>(Cached{}, fold, sources, offset, fold.dst + offset);
  } while ((offset += kLineBytes<R>) != end);
}

// Takes as many whole steps as fit before `end`, and returns where it stopped.
template <class R, class Traffic, class Sources>
HWY_NOINLINE size_t fold_steps(Traffic traffic, const Fold& task, const Sources& layout,
                               size_t offset, size_t end) {
  constexpr size_t kUnits = units_per_step<CodecOf<R>>(Traffic{});
  constexpr size_t kStep = kUnits * CodecOf<R>::kBytes;
  // Copies, so that the compiler knows that no store changes them.
  const Fold fold = task;
  const Sources sources = layout;
  for (size_t steps = (end - offset) / kStep; steps != 0; --steps, offset += kStep) {
    fold_step<R, kUnits>(traffic, fold, sources, offset, step_base(fold.dst + offset));
  }
  return offset;
}

// Takes one unit or more.
template <class R, class Sources>
HWY_NOINLINE void fold_any(const Fold& fold, const Sources& sources, size_t start,
                           cpu::Traffic traffic) {
  constexpr size_t kUnit = CodecOf<R>::kBytes;
  const size_t bytes = fold.bytes;

  // Start where the destination is aligned, unless that is inside a complex element.
  const size_t to_aligned = (0 - reinterpret_cast<uintptr_t>(fold.dst + start)) % kVectorBytes;
  const bool aligns =
      to_aligned % sizeof(typename R::Element) == 0 && bytes - start > kLongestUnaligned;
  size_t offset = start + (aligns ? to_aligned : 0);

  // The first and last units overlap their neighbours. They are folded before anything is stored,
  // and stored last, so that a task in place never reads a result.
  const bool has_head = offset != start;
  const bool has_tail = (bytes - offset) % kUnit != 0;
  uint8_t head[kUnit];
  uint8_t tail[kUnit];
  if (has_head) fold_units<R>(fold, sources, start, kUnit, head);
  if (has_tail) fold_units<R>(fold, sources, bytes - kUnit, kUnit, tail);

  if (traffic == cpu::Traffic::kStreamed && aligns && bytes - start > 2 * kPrefetchDistance) {
    // Each step should fill whole lines.
    for (; kUnit < kCacheLine && reinterpret_cast<uintptr_t>(fold.dst + offset) % kCacheLine != 0;
         offset += kUnit) {
      fold_units<R>(fold, sources, offset, kUnit, fold.dst + offset);
    }
    offset = fold_steps<R>(Streamed{}, fold, sources, offset, bytes - kPrefetchDistance);
    hwy::FlushStream();
  } else if (traffic != cpu::Traffic::kNear && bytes - offset >= kLineBytes<R>) {
    const size_t end = bytes - (bytes - offset) % kLineBytes<R>;
    fold_lines<R>(fold, sources, offset, end);
    offset = end;
  }
  offset = fold_steps<R>(Cached{}, fold, sources, offset, bytes);
  const size_t rest = (bytes - offset) / kUnit * kUnit;
  if (rest != 0) fold_units<R>(fold, sources, offset, rest, fold.dst + offset);

  if (has_head) std::memcpy(fold.dst + start, head, kUnit);
  if (has_tail) std::memcpy(fold.dst + bytes - kUnit, tail, kUnit);
}

// The shortest tasks are kept from the longer way's preparations.
template <class R, class Sources>
void fold_vectors(const Fold& fold, const Sources& sources, size_t start, cpu::Traffic traffic) {
  constexpr size_t kUnit = CodecOf<R>::kBytes;
  const size_t bytes = fold.bytes - start;
  if (bytes < kUnit) return scalar_kernels(Sources{})[fold.reduction](fold, sources, start, traffic);
  if (bytes > kLongestUnaligned || bytes % kUnit != 0) return fold_any<R>(fold, sources, start, traffic);
  if (bytes % kLineBytes<R> == 0) return fold_lines<R>(fold, sources, start, fold.bytes);
  fold_units<R>(fold, sources, start, bytes, fold.dst + start);
}
