#include "support/sum_oracle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/oracle.h"

namespace sheaf::test::oracle {
namespace {

constexpr size_t kBlock = 32;
constexpr uint8_t kNanScale = 255;
constexpr double kFloat4[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

// MXFP4 has no such type.
sheaf_dtype_t element_of(sheaf_format_t format) {
  constexpr sheaf_dtype_t kTypes[] = {SHEAF_FLOAT32,     SHEAF_BFLOAT16,    SHEAF_FLOAT16,
                                      SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2, SHEAF_FLOAT8_E4M3,
                                      SHEAF_FLOAT8_E5M2, SHEAF_UINT8,       SHEAF_INT8};
  return kTypes[format];
}

uint8_t nibble(const uint8_t* data, size_t i) { return data[i / 2] >> (i % 2 * 4) & 15; }
void set_nibble(uint8_t* data, size_t i, unsigned code) {
  data[i / 2] = (data[i / 2] & (i % 2 == 0 ? 0xF0 : 0x0F)) | code << (i % 2 * 4);
}

double read_element(const Buffer& buffer, size_t i) {
  if (buffer.format == SHEAF_FORMAT_MXFP4) {
    const uint8_t code = nibble(buffer.data, i);
    return code < 8 ? kFloat4[code] : -kFloat4[code - 8];
  }
  const double value = read(element_of(buffer.format), buffer.data + data_bytes(buffer.format, i));
  return buffer.format == SHEAF_FORMAT_MXINT8 ? value / 64 : value;
}

unsigned nearest_float4(double magnitude) {
  unsigned code = 0;
  for (; code < 7; ++code) {
    const double middle = (kFloat4[code] + kFloat4[code + 1]) / 2;
    if (magnitude < middle || (magnitude == middle && code % 2 == 0)) break;
  }
  return code;
}

void write_element(const Buffer& buffer, size_t i, double value) {
  if (buffer.format == SHEAF_FORMAT_MXFP4) {
    return set_nibble(buffer.data, i,
                      nearest_float4(std::fabs(value)) + (std::signbit(value) ? 8 : 0));
  }
  if (buffer.format == SHEAF_FORMAT_MXINT8)
    value = std::clamp(std::nearbyint(value * 64), -127.0, 127.0);
  write(element_of(buffer.format), value, buffer.data + data_bytes(buffer.format, i));
}

int block_exponent(sheaf_format_t format, float largest, sheaf_scale_rule_t rule) {
  if (largest == 0) return -127;
  const float most = largest_element(format);
  if (rule == SHEAF_SCALE_FLOOR)
    return std::clamp(std::ilogb(largest) - std::ilogb(most), -127, 127);
  const float needed = largest * (1.0F / most);
  int exponent = -127;
  while (exponent < 127 && std::ldexp(1.0, exponent) < needed) ++exponent;
  return exponent;
}

// NOLINTNEXTLINE(misc-no-recursion): it is the definition
float add_as_tree(const float* terms, size_t n) {
  if (n == 1) return terms[0];
  size_t left = 1;
  while (2 * left < n) left *= 2;
  return add_as_tree(terms, left) + add_as_tree(terms + left, n - left);
}

}  // namespace

std::vector<sheaf_format_t> all_formats() {
  return {SHEAF_FORMAT_FLOAT32,     SHEAF_FORMAT_BFLOAT16,    SHEAF_FORMAT_FLOAT16,
          SHEAF_FORMAT_FLOAT8_E4M3, SHEAF_FORMAT_FLOAT8_E5M2, SHEAF_FORMAT_MXFP8_E4M3,
          SHEAF_FORMAT_MXFP8_E5M2,  SHEAF_FORMAT_MXFP4,       SHEAF_FORMAT_MXINT8};
}

bool has_blocks(sheaf_format_t format) { return format >= SHEAF_FORMAT_MXFP8_E4M3; }

size_t data_bytes(sheaf_format_t format, size_t count) {
  return format == SHEAF_FORMAT_MXFP4 ? (count + 1) / 2 : count * size_of(element_of(format));
}

size_t scale_bytes(sheaf_format_t format, size_t count) {
  return has_blocks(format) ? (count + kBlock - 1) / kBlock : 0;
}

float largest_element(sheaf_format_t format) {
  constexpr float kLargest[] = {448, 57344, 6, 127.0F / 64};
  return kLargest[format - SHEAF_FORMAT_MXFP8_E4M3];
}

std::vector<float> decode(const Buffer& buffer, size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) {
    const int scale = has_blocks(buffer.format) ? buffer.scales[i / kBlock] : 127;
    values[i] = scale == kNanScale
                    ? std::numeric_limits<float>::quiet_NaN()
                    : static_cast<float>(std::ldexp(read_element(buffer, i), scale - 127));
  }
  return values;
}

void encode(const std::vector<float>& values, sheaf_scale_rule_t rule, const Buffer& buffer) {
  for (size_t first = 0; first < values.size(); first += kBlock) {
    const size_t end = std::min(values.size(), first + kBlock);
    int exponent = 0;
    bool is_finite = true;
    if (has_blocks(buffer.format)) {
      float largest = 0;
      for (size_t i = first; i < end; ++i) {
        is_finite = is_finite && std::isfinite(values[i]);
        largest = std::max(largest, std::fabs(values[i]));
      }
      exponent = is_finite ? block_exponent(buffer.format, largest, rule) : kNanScale - 127;
      buffer.scales[first / kBlock] = exponent + 127;
    }
    for (size_t i = first; i < end; ++i)
      write_element(buffer, i, is_finite ? std::ldexp(double{values[i]}, -exponent) : 0);
  }
  if (buffer.format == SHEAF_FORMAT_MXFP4 && values.size() % 2 != 0)
    set_nibble(buffer.data, values.size(), 0);
}

// Whether it would round past the largest element. Half of it is in range, and rounds alike.
static bool saturates(sheaf_format_t format, float total) {
  if (format != SHEAF_FORMAT_FLOAT8_E4M3 && format != SHEAF_FORMAT_FLOAT8_E5M2) return false;
  const auto rounded = [format](double value) {
    const sheaf_dtype_t dtype =
        format == SHEAF_FORMAT_FLOAT8_E4M3 ? SHEAF_FLOAT8_E4M3 : SHEAF_FLOAT8_E5M2;
    uint8_t code = 0;
    write(dtype, value, &code);
    return read(dtype, &code);
  };
  return 2 * rounded(std::fabs(total) / 2) > rounded(HUGE_VAL);
}

bool Sum::run() const {
  std::vector<std::vector<float>> values;
  values.reserve(sources.size());
  for (const Buffer& source : sources) values.push_back(decode(source, count));
  const std::vector<float> added = addend ? decode(*addend, count) : std::vector<float>();
  std::vector<float> totals(count);
  std::vector<float> terms(sources.size());
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < terms.size(); ++j)
      terms[j] = weights.empty() ? values[j][i] : values[j][i] * weights[j];
    float total = terms[0];
    for (size_t j = 1; j < terms.size(); ++j) total += terms[j];
    if (order == SHEAF_ORDER_TREE) total = add_as_tree(terms.data(), terms.size());
    if (divisor != 0) total /= static_cast<float>(divisor);
    totals[i] = addend ? total + added[i] : total;
  }

  const auto is_finite = [](const std::vector<float>& all) {
    return std::all_of(all.begin(), all.end(), [](float value) { return std::isfinite(value); });
  };
  bool non_finite = !is_finite(totals);
  for (const Buffer& destination : destinations) {
    encode(totals, scale_rule, destination);
    non_finite |= !is_finite(decode(destination, count)) ||
                  std::any_of(totals.begin(), totals.end(),
                              [&](float total) { return saturates(destination.format, total); });
  }
  return non_finite;
}

void adopt_unspecified(const Buffer& actual, const Buffer& wanted, size_t count) {
  const sheaf_format_t format = wanted.format;
  for (size_t i = 0; i < count; ++i) {
    const size_t at = data_bytes(format, i);
    if (!has_blocks(format)) {
      if (std::isnan(read_element(actual, i)) && std::isnan(read_element(wanted, i)))
        std::memcpy(wanted.data + at, actual.data + at, data_bytes(format, 1));
    } else if (wanted.scales[i / kBlock] != kNanScale) {
      continue;
    } else if (format == SHEAF_FORMAT_MXFP4) {
      set_nibble(wanted.data, i, nibble(actual.data, i));
    } else if (format != SHEAF_FORMAT_MXINT8 || actual.data[at] != 0x80) {
      wanted.data[at] = actual.data[at];
    }
  }
}

}  // namespace sheaf::test::oracle
