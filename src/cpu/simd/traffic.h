// How a kernel treats the caches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::cpu {

// Whether results go through the caches or around them; or beyond the caches, whether a reduction
// has more sources than the processor can stream at once.
enum class Traffic : uint8_t { kCached, kNonTemporal, kTiled };
constexpr size_t kMaxStreamedSources = 20;
// The first two as tags. A non-temporal store needs an address that is aligned to a vector.
struct Cached {};
struct NonTemporal {};

}  // namespace sheaf::cpu
