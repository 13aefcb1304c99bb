// What the self-test runs on every instruction set and device.
#pragma once

#include <sheaf/sheaf.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace sheaf::tools {

using Bytes = std::vector<uint8_t>;

struct Case {
  // The offset of the first element that differs, or `output_bytes`. Any NaN equals any other.
  size_t first_difference(const uint8_t* output, const uint8_t* wanted) const;

  std::string name;
  std::shared_ptr<const Bytes> input;
  size_t output_bytes;  // with room around the results, where a stray write would show
  sheaf_dtype_t dtype;
  // Both buffers are on the executor's device, at multiples of 64 bytes.
  std::function<sheaf_status_t(sheaf_executor_t*, const uint8_t* input, uint8_t* output)> post;
};

// Always the same. It runs no kernel, so a child can still choose its instruction set.
std::vector<Case> all_cases();
// Parts of those, from sum_cases.cc and total_cases.cc.
void add_sums(std::vector<Case>* cases);
void add_totals(std::vector<Case>* cases);

}  // namespace sheaf::tools
