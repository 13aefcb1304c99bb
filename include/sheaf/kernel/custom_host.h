// The CPU loop of a user's operator. It is scalar code, in a form that compilers vectorise: blocks
// that are unrolled in full, and so stay in registers.
#pragma once

#include <sheaf/kernel/custom_kernels.h>
#include <sheaf/kernel/scalar.h>

#include <utility>

#define SHEAF_HOST_INLINE inline __attribute__((always_inline))

namespace sheaf::kernel {
inline namespace SHEAF_VENDOR_NAMESPACE {

template <class Functor>
class HostLoop {
  using Element = typename Functor::Element;

 public:
  static void run(const Fold& fold, const ListedThenStrided& sources, size_t start,
                  bool is_far) noexcept {
    fold_all(fold, sources, start, is_far);
  }

#ifdef SHEAF_HOST_MAY_HAVE_AVX2
  // Without FMA, so that it gives the same bits.
  __attribute__((target("avx2"))) static void run_with_avx2(const Fold& fold,
                                                            const ListedThenStrided& sources,
                                                            size_t start, bool is_far) noexcept {
    fold_all(fold, sources, start, is_far);
  }
#else
  static constexpr CustomFold run_with_avx2 = nullptr;
#endif

 private:
  static constexpr size_t elements_in(size_t bytes) {
    const size_t fitting = (bytes + sizeof(Element) - 1) / sizeof(Element);
    return fitting < 64 ? fitting : 64;
  }

  static SHEAF_HOST_INLINE Element read(const uint8_t* address) {
    Element element;
    __builtin_memcpy(static_cast<void*>(&element), address, sizeof element);
    return element;
  }

  static SHEAF_HOST_INLINE void write(uint8_t* address, Element element) {
    __builtin_memcpy(address, &element, sizeof element);
  }

  struct Near {};
  struct Far {};
  static SHEAF_HOST_INLINE void look_ahead(Near, const uint8_t*) {}
  static SHEAF_HOST_INLINE void look_ahead(Far, const uint8_t* address) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + 320));
  }

  template <class Distance, size_t... kIndices>
  static SHEAF_HOST_INLINE void fold_block(Distance distance, const Fold& fold,
                                           const ListedThenStrided& sources, size_t offset,
                                           std::index_sequence<kIndices...>) {
    constexpr size_t kSize = sizeof(Element);
    const uint8_t* in = source(sources, 0) + offset;
    look_ahead(distance, in);
    Element results[] = {read(in + kIndices * kSize)...};
    for (size_t j = 1; j < fold.n_sources; ++j) {
      in = j <= sources.last ? static_cast<const uint8_t*>(sources.pointers[j]) + offset
                             : in + sources.stride;
      look_ahead(distance, in);
      ((results[kIndices] =
            scalar::apply(Functor{}, results[kIndices], read(in + kIndices * kSize))),
       ...);
    }
    uint8_t* out = fold.dst + offset;
    (write(out + kIndices * kSize, results[kIndices]), ...);
  }

  // By value, so that the compiler knows that no store changes them. Gives where it stopped.
  template <class Distance, size_t kBlock>
  static SHEAF_HOST_INLINE size_t fold_blocks(const Fold fold, const ListedThenStrided sources,
                                              size_t offset) {
    for (; fold.bytes - offset >= kBlock * sizeof(Element); offset += kBlock * sizeof(Element)) {
      fold_block(Distance{}, fold, sources, offset, std::make_index_sequence<kBlock>{});
    }
    return offset;
  }

  // Beyond the caches, a block of one cache line keeps the most streams in flight.
  static SHEAF_HOST_INLINE void fold_all(const Fold& fold, const ListedThenStrided& sources,
                                         size_t offset, bool is_far) {
    if (!is_far) offset = fold_blocks<Near, elements_in(256)>(fold, sources, offset);
    offset = fold_blocks<Far, elements_in(64)>(fold, sources, offset);
    fold_blocks<Near, 1>(fold, sources, offset);
  }
};

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace sheaf::kernel
