#include "support/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>

#include "support/oracle.h"

namespace sheaf::test {
namespace {

constexpr size_t kBoundary = 256;

size_t part_size(sheaf_dtype_t dtype) { return oracle::size_of(oracle::part_of(dtype)); }

enum class Mix { kAnyBits, kOrdinary, kExtremes, kTiny };

// Random bits alone would make most sums overflow, and most logical values true.
void draw(Mix mix, sheaf_dtype_t part, Random& random, uint8_t* out) {
  const size_t size = oracle::size_of(part);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  uint64_t bits = random();
  const bool integer = oracle::is_integer(part);
  if (mix == Mix::kOrdinary && !integer) {
    const double magnitude = 0.5 + static_cast<double>(bits >> 11) * 0x1.2p-53;
    return oracle::write(part, (bits & 1) != 0 ? magnitude : -magnitude, out);
  }
  if (mix == Mix::kExtremes && !integer && bits % 2 == 0) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr double kValues[] = {0.0, -0.0, 0.0, -0.0, 1.0, -1.0, kInfinity, -kInfinity};
    return oracle::write(part, kValues[bits / 2 % std::size(kValues)], out);
  }
  if (mix == Mix::kOrdinary) bits = bits % 7 - 3;
  if (mix == Mix::kExtremes) {
    const uint64_t patterns[] = {0, 1, sign, sign + 1, sign - 1, ~uint64_t{0}, sign / 2, 0};
    bits = patterns[bits / 2 % std::size(patterns)];
  }
  // Floats become subnormal or nearly so; integers get one bit or none.
  if (mix == Mix::kTiny)
    bits = integer ? (bits & 1) << (bits / 2 % 64) : bits & (sign | ((sign >> (size + 3)) - 1));
  oracle::write_bits(bits, size, out);
}

std::string hex(const uint8_t* bytes, size_t size) {
  std::ostringstream text;
  text << "0x" << std::hex << std::setfill('0');
  while (size-- > 0) text << std::setw(2) << int{bytes[size]};
  return text.str();
}

}  // namespace

Random::result_type Random::operator()() { return engine_(); }

Random seeded_random() {
  const char* seed = secure_getenv("SHEAF_TEST_SEED");
  return Random(seed != nullptr ? std::stoull(seed) : 1);
}

size_t between(Random& random, size_t least, size_t most) {
  return least + random() % (most - least + 1);
}

Bytes random_bytes(Random& random, size_t size) {
  Bytes bytes(size);
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    oracle::write_bits(random(), std::min(size - at, sizeof(uint64_t)), &bytes[at]);
  }
  return bytes;
}

Trial::Trial(sheaf_dtype_t dtype, sheaf_op_t op, size_t n_sources, size_t count, Layout layout)
    : dtype(dtype), op(op), count(count), layout(layout), dst(kBoundary) {
  const size_t pitch = (bytes() / kBoundary + 2) * kBoundary;
  for (size_t j = 1; j <= n_sources; ++j) sources.push_back(dst + j * pitch);
  image.assign(sources.back() + pitch, 0xA5);
}

Trial& Trial::skew(Random& random) {
  const size_t unit = part_size(dtype);
  const auto offset = [&] { return between(random, 0, 128 / unit - 1) * unit; };
  dst += offset();
  sources[0] += offset();
  const size_t second = offset();
  const size_t step = offset();
  for (size_t j = 1; j < sources.size(); ++j) {
    sources[j] += layout == Layout::kListed ? offset() : second + (j - 1) * step;
  }
  image.resize(sources.back() + bytes() + kBoundary, 0xA5);
  return *this;
}

Trial& Trial::fill(Random& random) {
  const sheaf_dtype_t part = oracle::part_of(dtype);
  const size_t unit = part_size(dtype);
  // The mix depends on the position alone, so that the values of one element suit each other.
  const size_t phase = random() % 5;
  constexpr Mix kMixes[] = {Mix::kAnyBits, Mix::kOrdinary, Mix::kExtremes, Mix::kOrdinary,
                            Mix::kTiny};
  const size_t size = oracle::size_of(dtype);
  for (const size_t source : sources) {
    for (size_t i = 0; i < count; ++i) {
      for (size_t at = i * size; at < (i + 1) * size; at += unit) {
        draw(kMixes[(i + phase) % 5], part, random, &image[source + at]);
      }
    }
  }
  return *this;
}

Trial& Trial::set_source(size_t j, const Bytes& element) {
  for (size_t at = 0; at < bytes(); at += element.size()) {
    std::copy(element.begin(), element.end(), &image[sources[j] + at]);
  }
  return *this;
}

size_t Trial::bytes() const { return count * oracle::size_of(dtype); }

std::vector<Extent> Trial::buffers() const {
  std::vector<Extent> all = {{dst, bytes()}};
  for (const size_t source : sources) all.push_back({source, bytes()});
  return all;
}

sheaf_status_t Trial::post(sheaf_executor_t* ex, uint8_t* base) const {
  const size_t n = sources.size();
  if (layout == Layout::kStrided) {
    return sheaf_reduce_strided(ex, base + dst, base + sources[0],
                                n > 1 ? base + sources[1] : nullptr, n - 1,
                                n > 2 ? sources[2] - sources[1] : 0, count, dtype, op, alpha);
  }
  std::vector<const void*> list;
  for (const size_t source : sources) list.push_back(base + source);
  const sheaf_status_t status =
      sheaf_reduce(ex, base + dst, list.data(), n, count, dtype, op, alpha);
  std::fill(list.begin(), list.end(), nullptr);  // the call must have copied it
  return status;
}

Bytes Trial::expected() const {
  std::vector<const uint8_t*> list;
  for (const size_t source : sources) list.push_back(&image[source]);
  Bytes result = image;
  oracle::reduce(&result[dst], list, count, dtype, op, alpha);
  return result;
}

testing::AssertionResult Trial::matches(const Bytes& actual, const Bytes& wanted) const {
  if (actual == wanted) return testing::AssertionSuccess();
  const sheaf_dtype_t part = oracle::part_of(dtype);
  const size_t unit = part_size(dtype);
  for (size_t at = 0; at < wanted.size(); at += unit) {
    if (std::memcmp(&actual[at], &wanted[at], unit) == 0) continue;
    const bool in_dst = at >= dst && at < dst + bytes();
    if (in_dst && std::isnan(oracle::read(part, &actual[at])) &&
        std::isnan(oracle::read(part, &wanted[at]))) {
      continue;
    }
    auto failure = testing::AssertionFailure();
    failure << sheaf_dtype_name(dtype) << " " << sheaf_op_name(op) << " of " << sources.size()
            << (layout == Layout::kListed ? " listed" : " strided") << " sources, count " << count
            << ", alpha " << alpha << ", dst at " << dst << ": ";
    if (!in_dst) return failure << "byte " << at << ", outside dst, was written";
    failure << "byte " << at - dst << " of dst has " << hex(&actual[at], unit) << ", not "
            << hex(&wanted[at], unit) << ", from";
    for (size_t j = 0; j < std::min<size_t>(sources.size(), 8); ++j) {
      failure << " " << hex(&image[sources[j] + at - dst], unit) << " at " << sources[j];
    }
    return failure;
  }
  return testing::AssertionSuccess();
}

}  // namespace sheaf::test
