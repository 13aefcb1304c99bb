// A short sum within one plain format is a reduction, and gives the same bits. A reduction's
// kernels need no tile of totals, whose setup would take as long as the work.
#pragma once

#include <string_view>

#include "api/describe.h"

namespace sheaf::api {

// The dtype of each plain format, which has the same name.
inline constexpr auto kDtypeOfFormat = [] {
  std::array<unsigned, kFormatCount> dtypes{};
  for (size_t format = 0; format < kFormatCount; ++format) {
    unsigned& dtype = dtypes[format];
    while (dtype < catalog::kTypes.size() &&
           std::string_view(catalog::kTypes[dtype].name) != kFormatFacts[format].name)
      ++dtype;
  }
  return dtypes;
}();

// Beyond the first-level cache, the fused sum's own loops are the faster.
constexpr size_t kMaxShortSumBytes = 32 << 10;

inline bool are_default(const sheaf_sum_options_t* options) {
  return options == nullptr ||
         (options->size == sizeof *options && options->weights == nullptr &&
          options->divisor <= 1 && options->order == SHEAF_ORDER_LEFT_TO_RIGHT &&
          options->scale_rule == SHEAF_SCALE_ROUND_UP && options->addend == nullptr &&
          options->non_finite == nullptr);
}

// Runs such a sum on the calling thread. Returns false, having written nothing but `list`, for any
// other call, and for one that is unsound.
SHEAF_ALWAYS_INLINE bool sum_if_short(const sheaf_output_t* outputs, size_t n_outputs,
                                      const sheaf_input_t* inputs, size_t n_inputs, size_t count,
                                      const sheaf_sum_options_t* options, const void** list,
                                      Status* status) {
  if (n_outputs != 1 || count > kMaxShortSumBytes || !is_array_of_pointers(outputs) ||
      !is_array_of_pointers(inputs) || outputs->n != 1 || !are_default(options))
    return false;
  const unsigned format = outputs->format;
  if (format >= kFormatCount || kFormatFacts[format].has_scales) return false;
  size_t n = 0;
  for (size_t i = 0; i < n_inputs; ++i) {
    const sheaf_input_t& input = inputs[i];
    if (input.n == 0 || input.format != outputs->format || n + input.n >= FusedSum::kMaxBuffers)
      return false;
    list[n++] = input.data;
    for (size_t k = 1; k < input.n; ++k) {
      uintptr_t next = 0;
      if (__builtin_add_overflow(address(list[n - 1]), input.stride, &next) || next > PTRDIFF_MAX)
        return false;
      list[n++] = reinterpret_cast<const void*>(next);
    }
  }
  Fold fold;
  if (kFormatFacts[format].data_bytes(count) * n > kMaxShortSumBytes ||
      !describe_usual(outputs->data, Listed{list}, n, count, kDtypeOfFormat[format], SHEAF_SUM, 1,
                      &fold))
    return false;
  *status = cpu::run_kernel(fold, Listed{list});
  return true;
}

}  // namespace sheaf::api
