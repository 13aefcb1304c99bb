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
  static void run(const Fold& fold, const ListedThenStrided& sources, size_t start) noexcept {
    fold_all(fold, sources, start);
  }

#ifdef SHEAF_HOST_MAY_HAVE_AVX2
  // Without FMA, so that it gives the same bits.
  __attribute__((target("avx2"))) static void run_with_avx2(const Fold& fold,
                                                            const ListedThenStrided& sources,
                                                            size_t start) noexcept {
    fold_all(fold, sources, start);
  }
#else
  static constexpr CustomFold run_with_avx2 = nullptr;
#endif

 private:
  static constexpr size_t kBlockBytes = 256;
  static constexpr size_t kLongestBlock = 64;
  static constexpr size_t kFitting = (kBlockBytes + sizeof(Element) - 1) / sizeof(Element);
  static constexpr size_t kBlock = kFitting < kLongestBlock ? kFitting : kLongestBlock;

  static SHEAF_HOST_INLINE Element read(const uint8_t* address) {
    Element element;
    __builtin_memcpy(static_cast<void*>(&element), address, sizeof element);
    return element;
  }

  static SHEAF_HOST_INLINE void write(uint8_t* address, Element element) {
    __builtin_memcpy(address, &element, sizeof element);
  }

  template <size_t... kIndices>
  static SHEAF_HOST_INLINE void fold_block(const Fold& fold, const ListedThenStrided& sources,
                                           size_t offset, std::index_sequence<kIndices...>) {
    constexpr size_t kSize = sizeof(Element);
    const uint8_t* in = source(sources, 0) + offset;
    Element results[] = {read(in + kIndices * kSize)...};
    for (size_t j = 1; j < fold.n_sources; ++j) {
      in = source(sources, j) + offset;
      ((results[kIndices] =
            scalar::apply(Functor{}, results[kIndices], read(in + kIndices * kSize))),
       ...);
    }
    uint8_t* out = fold.dst + offset;
    (write(out + kIndices * kSize, results[kIndices]), ...);
  }

  // By value, so that the compiler knows that no store changes them.
  static SHEAF_HOST_INLINE void fold_all(const Fold fold, const ListedThenStrided sources,
                                         size_t offset) {
    for (; fold.bytes - offset >= kBlock * sizeof(Element); offset += kBlock * sizeof(Element)) {
      fold_block(fold, sources, offset, std::make_index_sequence<kBlock>{});
    }
    for (; offset < fold.bytes; offset += sizeof(Element)) {
      fold_block(fold, sources, offset, std::make_index_sequence<1>{});
    }
  }
};

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace sheaf::kernel
