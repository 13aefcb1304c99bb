// Other ways to sum float32 on a GPU. variants.cu is built once per vendor, as a module.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace sheaf::bench {

struct Sum {
  float* dst;
  const float* first;
  size_t stride;     // in elements
  size_t n_sources;  // 2 or 4
  size_t count;
  void* stream;
};

struct Variant {
  std::string name;
  bool is_peer;
  std::function<void(const Sum&)> launch;  // throws on failure
};

using ListVariants = const std::vector<Variant>* (*)();
constexpr const char* kListVariantsName = "sheaf_bench_variants";

}  // namespace sheaf::bench
