#include "support/stripes.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sheaf::test {

uint8_t field_product(uint8_t a, uint8_t b) {
  unsigned product = 0;
  for (int bit = 0; bit < 8; ++bit) product ^= (b >> bit & 1U) * (unsigned{a} << bit);
  for (int bit = 14; bit >= 8; --bit) product ^= (product >> bit & 1) * (0x11DU << (bit - 8));
  return static_cast<uint8_t>(product);
}

bool protects(sheaf_matrix_t matrix, unsigned k, unsigned m) {
  const unsigned fewer = std::min(k, m);
  const unsigned more = std::max(k, m);
  return matrix != SHEAF_MATRIX_ISAL_RS || fewer <= 3 || (fewer == 4 && more <= 21) || more == 5;
}

Code::Code(unsigned k, unsigned m, sheaf_matrix_t matrix) : k(k), m(m) {
  sheaf_code_t* handle = nullptr;
  must(sheaf_code_create(k, m, matrix, &handle));
  adopt(handle);
}

Code::Code(unsigned k, unsigned m, const Bytes& rows) : k(k), m(m) {
  sheaf_code_t* handle = nullptr;
  must(sheaf_code_create_custom(k, m, rows.data(), &handle));
  adopt(handle);
}

Code Code::random(Random& random, unsigned max_k, unsigned min_m, unsigned max_m) {
  const unsigned m = between(random, min_m, max_m);
  const unsigned k = between(random, 1, std::min(max_k, 256 - m));
  const sheaf_matrix_t matrix = kMatrices[random() % 4];
  return {k, m, protects(matrix, k, m) ? matrix : SHEAF_MATRIX_JERASURE};
}

void Code::adopt(sheaf_code_t* handle) {
  handle_.reset(handle, sheaf_code_destroy);
  const uint8_t* coefficients = nullptr;
  must(sheaf_code_describe(handle, &k, &m, &coefficients));
  rows.assign(coefficients, coefficients + size_t{k} * m);
}

Stripes::Stripes(const Code& code, size_t len, Random& random, Skew skew) : Stripes(code, len) {
  const size_t pitch = (len / 256 + 2) * 256;
  const size_t shared = skew == Skew::kAlike ? between(random, 1, 127) : 0;
  for (size_t i = 0; i < code.n(); ++i) {
    offsets.push_back(256 + i * pitch + (skew == Skew::kEach ? between(random, 0, 127) : shared));
  }
  fill(random);
}

Stripes Stripes::strided(const Code& code, size_t len, size_t count, Random& random) {
  Stripes stripes(code, len);
  const size_t near = random() % 2 == 0 ? (len + 63) / 64 * 64 : len + between(random, 0, 20);
  const bool by_stripe = random() % 2 == 0;
  const size_t far =
      near * (by_stripe ? code.n() : count) + (random() % 2) * between(random, 0, 99);
  stripes.count = count;
  stripes.stripe_stride = by_stripe ? far : near;
  for (size_t i = 0; i < code.n(); ++i) {
    stripes.offsets.push_back((count / 64 + 1) * 256 + i * (by_stripe ? near : far));
  }
  stripes.fill(random);
  return stripes;
}

void Stripes::fill(Random& random) {
  image = random_bytes(random, offsets.back() + (count - 1) * stripe_stride + len + 128);
  encode_by_oracle();
}

void Stripes::encode_by_oracle() {
  static const Bytes products = [] {
    Bytes table(1 << 16);
    for (size_t pair = 0; pair < table.size(); ++pair)
      table[pair] = field_product(pair >> 8, pair & 255);
    return table;
  }();
  for (size_t stripe = 0; stripe < count; ++stripe) {
    for (size_t i = 0; i < code.m; ++i) {
      uint8_t* parity = shard(code.k + i, stripe);
      std::fill_n(parity, len, 0);
      for (size_t j = 0; j < code.k; ++j) {
        const uint8_t* by_coefficient = &products[code.rows[i * code.k + j] << 8];
        const uint8_t* data = shard(j, stripe);
        for (size_t at = 0; at < len; ++at) parity[at] ^= by_coefficient[data[at]];
      }
    }
  }
}

Bytes Stripes::without(const std::vector<size_t>& lost) const {
  Bytes damaged = image;
  for (size_t stripe = 0; stripe < count; ++stripe) {
    for (const size_t i : lost)
      std::fill_n(&damaged[offsets[i] + stripe * stripe_stride], len, 0xEE);
  }
  return damaged;
}

std::vector<Extent> Stripes::buffers() const {
  std::vector<Extent> all = {{0, count * sizeof(sheaf_verdict_t)}};
  for (size_t stripe = 0; stripe < count; ++stripe) {
    for (const size_t offset : offsets) all.push_back({offset + stripe * stripe_stride, len});
  }
  return all;
}

std::vector<void*> Stripes::pointers(uint8_t* base) const {
  std::vector<void*> all;
  for (const size_t offset : offsets) all.push_back(base + offset);
  return all;
}

sheaf_stripes_t Stripes::layout(uint8_t* base) const {
  return {base + offsets[0], len, offsets[1] - offsets[0], count, stripe_stride};
}

sheaf_verdict_t* Stripes::verdicts(uint8_t* base) const {
  return reinterpret_cast<sheaf_verdict_t*>(base);
}

std::vector<sheaf_verdict_t> Stripes::extract_verdicts(Bytes* downloaded) const {
  std::vector<sheaf_verdict_t> found(count);
  std::memcpy(found.data(), downloaded->data(), count * sizeof found[0]);
  std::copy_n(image.begin(), count * sizeof found[0], downloaded->begin());
  return found;
}

Bytes present_without(const std::vector<size_t>& lost, size_t n) {
  Bytes present(n, 0x80);  // anything but 0 means present
  for (const size_t i : lost) present[i] = 0;
  return present;
}

std::vector<size_t> random_shards(Random& random, size_t count, size_t n) {
  std::vector<size_t> shards(n);
  std::iota(shards.begin(), shards.end(), 0);
  std::shuffle(shards.begin(), shards.end(), random);
  shards.resize(count);
  return shards;
}

}  // namespace sheaf::test
