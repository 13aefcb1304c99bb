#include "partial_sums.h"

#include <algorithm>
#include <cstdint>

namespace sheaf::python {
namespace {

// A power of two, so that each group is a whole subtree.
constexpr size_t kGroupTerms = 128;
static_assert(kGroupTerms + 2 <= SHEAF_MAX_SUM_BUFFERS);

const void* advance(const void* pointer, size_t bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

sheaf_input_t as_input(const float* partial) {
  return {SHEAF_FORMAT_FLOAT32, 1, partial, nullptr, 0, 0};
}

sheaf_status_t add(sheaf_executor_t* ex, const Terms& terms,
                   const std::vector<sheaf_input_t>& inputs, const float* weights, float* total) {
  const sheaf_output_t output{SHEAF_FORMAT_FLOAT32, 1, total, nullptr, 0, 0};
  sheaf_sum_options_t options{};
  options.size = sizeof options;
  options.weights = weights;
  options.order = terms.order;
  return sheaf_sum(ex, &output, 1, inputs.data(), inputs.size(), terms.count, &options);
}

// The running total leads each group after the first, with a weight of 1, which changes no bit.
sheaf_status_t add_left_to_right(sheaf_executor_t* ex, const Terms& terms, float* total) {
  sheaf_status_t status = SHEAF_OK;
  for (size_t begin = 0; begin < terms.size && status == SHEAF_OK; begin += kGroupTerms) {
    const size_t n = std::min(kGroupTerms, terms.size - begin);
    std::vector<sheaf_input_t> inputs = terms.slice(begin, n);
    if (begin != 0) inputs.insert(inputs.begin(), as_input(total));
    std::vector<float> weights(inputs.size(), 1);
    if (terms.weights != nullptr) std::copy_n(terms.weights + begin, n, &weights[begin != 0]);
    status = add(ex, terms, inputs, terms.weights != nullptr ? weights.data() : nullptr, total);
  }
  return status;
}

// Keeps a stack of subtrees' totals, and joins them as a binary counter carries.
sheaf_status_t add_as_tree(sheaf_executor_t* ex, const Terms& terms, float* scratch) {
  sheaf_status_t status = SHEAF_OK;
  size_t depth = 0;
  for (size_t begin = 0; begin < terms.size && status == SHEAF_OK; begin += kGroupTerms) {
    const size_t n = std::min(kGroupTerms, terms.size - begin);
    const float* weights = terms.weights != nullptr ? terms.weights + begin : nullptr;
    status = add(ex, terms, terms.slice(begin, n), weights, scratch + depth++ * terms.count);
    const bool is_last = begin + n == terms.size;
    const size_t subtrees = is_last ? 1 : __builtin_popcountll(begin / kGroupTerms + 1);
    for (; depth > subtrees && status == SHEAF_OK; --depth) {
      float* left = scratch + (depth - 2) * terms.count;
      status = add(ex, terms, {as_input(left), as_input(left + terms.count)}, nullptr, left);
    }
  }
  return status;
}

}  // namespace

std::vector<sheaf_input_t> Terms::slice(size_t begin, size_t n) const {
  if (inputs.size() == size) return {inputs.data() + begin, inputs.data() + begin + n};
  const sheaf_input_t& stack = inputs[0];
  std::vector<sheaf_input_t> rows;
  rows.reserve(n);
  for (size_t j = begin; j < begin + n; ++j) {
    rows.push_back({stack.format, 1, advance(stack.data, j * stack.stride),
                    advance(stack.scales, j * stack.scales_stride), 0, 0});
  }
  return rows;
}

size_t scratch_floats(const Terms& terms) {
  size_t totals = 1;
  if (terms.order == SHEAF_ORDER_TREE) {
    for (size_t groups = (terms.size - 1) / kGroupTerms + 1; groups > 1; groups /= 2) ++totals;
  }
  return totals * terms.count;
}

sheaf_status_t add_terms(sheaf_executor_t* ex, const Terms& terms, float* scratch) {
  if (terms.count == 0) return SHEAF_OK;
  return terms.order == SHEAF_ORDER_TREE ? add_as_tree(ex, terms, scratch)
                                         : add_left_to_right(ex, terms, scratch);
}

}  // namespace sheaf::python
