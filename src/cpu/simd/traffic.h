// How a kernel treats the caches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::cpu {

constexpr size_t kCacheLine = 64;

enum class Traffic : uint8_t {
  kCached,
  kNonTemporal,  // results go around the caches
  // The rest are for reductions beyond the caches.
  kInterleaved,  // non-temporal, with two sources and several pages of each at once
  kTiled,        // with more sources than the processor can stream at once
};
constexpr size_t kMaxStreamedSources = 20;
// The first two as tags. A non-temporal store needs an address that is aligned to a vector.
struct Cached {};
struct NonTemporal {};

}  // namespace sheaf::cpu
