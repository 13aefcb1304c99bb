// The self-test's cases for the fused sum.
#include <cstring>
#include <random>

#include "cases.h"

namespace sheaf::tools {
namespace {

constexpr size_t kRegion = 32 << 10;  // of the input, for each format's data and for the scales
constexpr size_t kCount = 2307;
constexpr size_t kBufferBytes = 4 * kCount + 116;  // for a buffer of any format, in whole lines

std::vector<sheaf_format_t> all_formats() {
  std::vector<sheaf_format_t> formats;
  for (auto format = SHEAF_FORMAT_FLOAT32; sheaf_format_name(format) != nullptr;
       format = static_cast<sheaf_format_t>(format + 1)) {
    formats.push_back(format);
  }
  return formats;
}

size_t data_bytes(sheaf_format_t format, size_t count) {
  size_t bytes = 0;
  sheaf_format_bytes(format, count, &bytes, nullptr);
  return bytes;
}

// The scales come first. Few codes are not finite, since one of them spoils a whole block.
std::shared_ptr<const Bytes> make_input() {
  std::mt19937 random(1);
  auto input = std::make_shared<Bytes>(kRegion * (1 + all_formats().size()));
  for (size_t at = 0; at < kRegion; ++at)
    (*input)[at] = random() % 64 == 0 ? random() : 124 + random() % 8;
  for (const sheaf_format_t format : all_formats()) {
    const size_t size = data_bytes(format, 1);
    const bool is_all_finite = format == SHEAF_FORMAT_MXFP4 || format == SHEAF_FORMAT_MXINT8;
    for (size_t at = 0; at < kRegion; ++at) {
      uint8_t& byte = (*input)[kRegion * (1 + format) + at] = random();
      if (at % size == size - 1 && !is_all_finite && random() % 512 != 0)
        byte = (byte & 0x80) | (size == 1 ? byte % 0x70 : 0x3C + byte % 8);
    }
  }
  return input;
}

struct Sum {
  sheaf_input_t source(const uint8_t* input, sheaf_format_t format, uint32_t n) const {
    const size_t skew = is_aligned ? 0 : data_bytes(format, 1);
    return {format, n, input + kRegion * (1 + format) + skew, input + skew, 96 + skew, 101};
  }

  // The output has the flag, the destination's scales and data, and then its values as float32.
  // Only those are compared, since the elements of a block that is NaN may be anything.
  sheaf_status_t post(sheaf_executor_t* ex, const uint8_t* input, uint8_t* output) const {
    std::vector<sheaf_input_t> inputs;
    inputs.reserve(from.size());
    for (const sheaf_format_t format : from) inputs.push_back(source(input, format, n_each));
    const sheaf_input_t addend = source(input + 64, to, 1);
    std::vector<float> weights(from.size() * n_each);
    for (size_t j = 0; j < weights.size(); ++j)
      weights[j] = 0.7F - 0.3F * static_cast<float>(j % 5);
    sheaf_sum_options_t options{sizeof options,
                                nullptr,
                                0,
                                order,
                                SHEAF_SCALE_ROUND_UP,
                                nullptr,
                                reinterpret_cast<int32_t*>(output)};
    if (has_options) {
      options = {sizeof options, weights.data(),    3, order, SHEAF_SCALE_FLOOR,
                 &addend,        options.non_finite};
    }

    uint8_t* data = output + 256 + (is_aligned ? 0 : 3 * data_bytes(to, 1));
    const sheaf_output_t total{to, 1, data, output + 64, 0, 0};
    const sheaf_input_t encoded{to, 1, data, output + 64, 0, 0};
    const sheaf_output_t decoded{
        SHEAF_FORMAT_FLOAT32, 1, output + 256 + kBufferBytes, nullptr, 0, 0};
    sheaf_status_t status =
        sheaf_sum(ex, &total, 1, inputs.data(), inputs.size(), kCount, &options);
    if (status == SHEAF_OK) status = sheaf_sum(ex, &decoded, 1, &encoded, 1, kCount, nullptr);
    return status == SHEAF_OK ? sheaf_copy(ex, data, input, data_bytes(to, kCount)) : status;
  }

  Case on(const std::shared_ptr<const Bytes>& input) const {
    const std::string name = "fused sum of " + std::to_string(from.size() * n_each) + " " +
                             (from.size() == 1 ? sheaf_format_name(from[0]) : "mixed") +
                             " sources to " + sheaf_format_name(to) +
                             (is_aligned ? ", aligned" : ", unaligned") +
                             (order == SHEAF_ORDER_TREE ? ", as a tree" : "") +
                             (has_options ? ", with weights, a divisor and an addend" : "");
    return {name, input, 256 + 2 * kBufferBytes, SHEAF_FLOAT32,
            [self = *this](auto... arguments) { return self.post(arguments...); }};
  }

  std::vector<sheaf_format_t> from;
  uint32_t n_each;
  sheaf_format_t to;
  bool is_aligned;
  sheaf_order_t order;
  bool has_options;
};

// One source, to float32. A block format's scales take every value in turn.
void add_every_code(sheaf_format_t format, std::vector<Case>* cases) {
  constexpr size_t kCodes = 1 << 16;
  size_t scale_bytes = 0;
  sheaf_format_bytes(format, kCodes, nullptr, &scale_bytes);
  const size_t size = data_bytes(format, 1);
  auto input = std::make_shared<Bytes>(scale_bytes + kCodes * size);
  for (size_t i = 0; i < scale_bytes; ++i) (*input)[i] = 256 * i / scale_bytes;
  for (size_t i = 0; i < kCodes; ++i) std::memcpy(&(*input)[scale_bytes + i * size], &i, size);
  const auto post = [=](sheaf_executor_t* ex, const uint8_t* in, uint8_t* out) {
    const sheaf_input_t source{format, 1, in + scale_bytes, in, 0, 0};
    const sheaf_output_t total{SHEAF_FORMAT_FLOAT32, 1, out, nullptr, 0, 0};
    return sheaf_sum(ex, &total, 1, &source, 1, kCodes, nullptr);
  };
  cases->push_back({std::string("fused sum of every ") + sheaf_format_name(format) + " code", input,
                    kCodes * sizeof(float), SHEAF_FLOAT32, post});
}

}  // namespace

void add_sums(std::vector<Case>* cases) {
  const auto input = make_input();
  const std::vector<sheaf_format_t> formats = all_formats();
  for (const sheaf_format_t format : formats) {
    if (format != SHEAF_FORMAT_FLOAT32) add_every_code(format, cases);
    for (const bool is_aligned : {true, false}) {
      cases->push_back(Sum{{SHEAF_FORMAT_FLOAT32}, 1, format, is_aligned, {}, false}.on(input));
      for (const sheaf_order_t order : {SHEAF_ORDER_LEFT_TO_RIGHT, SHEAF_ORDER_TREE}) {
        cases->push_back(Sum{{format}, 11, format, is_aligned, order, false}.on(input));
        cases->push_back(Sum{{format}, 5, format, is_aligned, order, true}.on(input));
        cases->push_back(Sum{formats, 1, format, is_aligned, order, is_aligned}.on(input));
      }
    }
  }
}

}  // namespace sheaf::tools
