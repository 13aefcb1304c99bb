// Other ways to sum, to total and to encode on a GPU. variants.cu is built once per vendor, as a
// module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sheaf::bench {

// Sources or data shards at a stride, and right after them the sum or the four parity shards.
struct Block {
  uint8_t* first;
  size_t stride;
  size_t n_inputs;      // for a sum, 2 or 4
  size_t bytes;         // of each
  const uint8_t* rows;  // of the code
  void* stream;
  size_t element_bytes = sizeof(float);  // a total may be of float64 too
};

struct Variant {
  enum Kind { kPeerSum, kPeerTotal, kSum, kEncode };

  Kind kind;
  std::string name;  // for one of Sheaf's own kernels, its shape as tuning.h spells it
  std::function<void(const Block&)> launch;  // throws on failure
};

using ListVariants = const std::vector<Variant>* (*)();
constexpr const char* kListVariantsName = "sheaf_bench_variants";

}  // namespace sheaf::bench
