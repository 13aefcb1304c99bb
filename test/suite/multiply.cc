// The product of a caller's own matrix and buffers.
#include <cstring>

#include "support/guarded_buffer.h"
#include "support/place.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

using Skew = Stripes::Skew;

// A code's rows, spread out in either order. Its shape is what matters here, and not its
// protection.
struct Spread {
  Spread(const Code& code, Random& random) {
    const size_t step = between(random, 1, 3);
    const bool is_by_rows = random() % 2 == 0;
    matrix = {nullptr, code.m, code.k, is_by_rows ? code.k * step : step,
              is_by_rows ? step : code.m * step};
    bytes = random_bytes(random, step * code.rows.size());
    for (size_t i = 0; i < code.rows.size(); ++i)
      bytes[i / code.k * matrix.row_stride + i % code.k * matrix.column_stride] = code.rows[i];
    matrix.first = bytes.data();
  }

  Bytes bytes;
  sheaf_coefficients_t matrix;
};

class CodingByMatrix : public OnPlace {
 protected:
  testing::AssertionResult multiplies(Stripes stripes, unsigned flags, Random& random) {
    const Code& code = stripes.code;
    Bytes before = stripes.image;
    for (size_t i = code.k; i < code.n(); ++i) {
      const Bytes old = random_bytes(random, stripes.len);
      std::copy(old.begin(), old.end(), &before[stripes.offsets[i]]);
      for (size_t at = 0; at < old.size() && (flags & SHEAF_MULTIPLY_ADD) != 0; ++at)
        stripes.shard(i)[at] ^= old[at];
    }
    std::vector<void*> shards = stripes.pointers(upload(before, stripes.buffers()));
    Spread spread(code, random);
    const sheaf_status_t status =
        sheaf_multiply(ex_, &spread.matrix, shards.data(), &shards[code.k], stripes.len, flags);
    // The call must have copied these.
    std::fill(shards.begin(), shards.end(), nullptr);
    std::fill(spread.bytes.begin(), spread.bytes.end(), 0);
    if (status != SHEAF_OK) return gives(status, SHEAF_OK);
    if (download() == stripes.image) return testing::AssertionSuccess();
    return testing::AssertionFailure() << code.m << " rows of " << code.k << " on " << stripes.len
                                       << " bytes is wrong, with flags " << flags;
  }
};

INSTANTIATE_TEST_SUITE_P(, CodingByMatrix, testing::ValuesIn(places()),
                         testing::PrintToStringParamName());

TEST_P(CodingByMatrix, RandomShapesAndLengths) {
  Random random = seeded_random();
  for (unsigned i = 0; i < 240; ++i) {
    const unsigned k = between(random, 1, i % 3 == 0 ? 2 : 12);
    const unsigned m = between(random, 1, i % 5 == 0 ? 10 : 4);
    // The named matrices have rows of ones and paired rows.
    const Code code =
        i % 2 == 0 ? Code(k, m, random_bytes(random, k * m)) : Code::random(random, k, m, m);
    const size_t len =
        i % 7 == 0 ? 16 * between(random, 1, 8) : between(random, 1, i % 4 == 1 ? 6000 : 700);
    ASSERT_TRUE(multiplies({code, len, random, static_cast<Skew>(i % 3)}, random() % 4, random));
  }
}

// Their tables are laid out a group at a time, and a queue keeps the largest on the heap.
TEST_P(CodingByMatrix, TheWidestShapes) {
  Random random = seeded_random();
  for (const auto& [k, m] : {std::pair{33U, 4U}, {61U, 2U}, {255U, 1U}, {1U, 255U}, {90U, 70U}}) {
    const size_t len = m == 70 ? 70 : 4200;
    ASSERT_TRUE(multiplies({Code(k, m), len, random}, k % 2, random));
  }
}

TEST_P(CodingByMatrix, OneLongInput) {
  Random random = seeded_random();
  for (const unsigned flags : {0U, SHEAF_MULTIPLY_ADD}) {
    ASSERT_TRUE(
        multiplies({Code(1, 2, Bytes{7, 200}), 270'001, random, Skew::kEach}, flags, random));
  }
}

// The widest rows take their inputs in groups, and the longest store round the caches.
TEST_P(CodingByMatrix, OneRowInPlace) {
  Random random = seeded_random();
  for (unsigned i = 0; i < 160; ++i) {
    const unsigned k = between(random, 1, i % 8 == 0 ? 255 : 4);
    const size_t len = i == 1 ? 300'001 : between(random, 1, i % 3 == 0 ? 9000 : 700);
    const Bytes row = i % 4 == 2 ? Bytes(k, 1) : random_bytes(random, k);
    Stripes stripes(Code(k, 1, Bytes(k, 1)), len, random, static_cast<Skew>(i % 3));
    const size_t own = between(random, 0, k - 1);
    const unsigned flags = random() % 4;
    std::vector<void*> shards = stripes.pointers(upload(stripes.image, stripes.buffers()));
    std::vector<size_t> inputs(k);
    for (size_t j = 0; j < k; ++j) shards[j] = shards[inputs[j] = random() % 5 == 0 ? own : j];

    const sheaf_coefficients_t matrix{row.data(), 1, k, 0, 1};
    ASSERT_OK(sheaf_multiply(ex_, &matrix, shards.data(), &shards[own], len, flags));
    for (size_t at = 0; at < len; ++at) {
      uint8_t sum = (flags & SHEAF_MULTIPLY_ADD) != 0 ? stripes.shard(own)[at] : 0;
      for (size_t j = 0; j < k; ++j) sum ^= field_product(row[j], stripes.shard(inputs[j])[at]);
      stripes.shard(own)[at] = sum;
    }
    ASSERT_TRUE(download() == stripes.image) << k << " inputs of " << len << ", flags " << flags;
  }
}

TEST_P(CodingByMatrix, RefusesBadArguments) {
  const Bytes image(1024, 3);
  uint8_t* base = upload(image);
  const uint8_t rows[] = {1, 2, 3, 4};
  struct Call {
    sheaf_coefficients_t matrix;
    const void* inputs[2];
    void* outputs[2];
    size_t len = 128;
    unsigned flags = 0;
  };
  const std::pair<const char*, std::function<void(Call&)>> cases[] = {
      {"matrix has 0 rows", [](Call& c) { c.matrix.rows = 0; }},
      {"and 0 columns", [](Call& c) { c.matrix.columns = 0; }},
      {"their sum at most 256", [](Call& c) { c.matrix.columns = 255; }},
      {"their sum at most 256", [](Call& c) { c.matrix.columns = SIZE_MAX; }},
      {"row_stride", [](Call& c) { c.matrix.row_stride = SIZE_MAX; }},
      {"matrix->first is NULL", [](Call& c) { c.matrix.first = nullptr; }},
      {"flags is 0x4", [](Call& c) { c.flags = 4; }},
      {"inputs[1] is NULL", [](Call& c) { c.inputs[1] = nullptr; }},
      {"outputs[0] is NULL", [](Call& c) { c.outputs[0] = nullptr; }},
      {"len is", [](Call& c) { c.len = SIZE_MAX; }},
      {"outputs[1] (", [&](Call& c) { c.outputs[1] = base + 639; }},
      {"overlaps inputs[0]", [&](Call& c) { c.inputs[0] = base + 385; }},
      {"overlaps inputs[1]", [&](Call& c) { c.inputs[1] = base + 767; }},
      {"overlaps inputs[1]", [&](Call& c) { c.inputs[1] = c.outputs[0]; }},
      {"overlaps inputs[1]", [&](Call& c) { c.matrix.rows = 1, c.inputs[1] = base + 513; }},
      {"overlaps the matrix", [&](Call& c) { c.matrix.first = base + 509; }},
  };
  const Call sound{{rows, 2, 2, 2, 1}, {base, base + 128}, {base + 512, base + 640}};
  for (const auto& [words, change] : cases) {
    Call call = sound;
    change(call);
    EXPECT_INVALID(
        sheaf_multiply(ex_, &call.matrix, call.inputs, call.outputs, call.len, call.flags), words);
  }
  EXPECT_INVALID(sheaf_multiply(ex_, nullptr, sound.inputs, sound.outputs, 128, 0),
                 "matrix is NULL");
  EXPECT_INVALID(sheaf_multiply(ex_, &sound.matrix, nullptr, sound.outputs, 128, 0),
                 "inputs is NULL");
  EXPECT_INVALID(sheaf_multiply(ex_, &sound.matrix, sound.inputs, nullptr, 128, 0),
                 "outputs is NULL");
  EXPECT_OK(sheaf_multiply(ex_, &sound.matrix, nullptr, nullptr, 0, 0));
  EXPECT_TRUE(download() == image);
}

TEST_P(OnHostMemory, ShortProductsAgainstGuardPages) {
  const GuardedBuffer pages[3];
  const uint8_t row[] = {1, 1};
  for (size_t len = 1; len < 1200; len += len < 200 ? 1 : 61) {
    uint8_t* shards[3];
    for (size_t i = 0; i < 3; ++i)
      std::fill_n(shards[i] = pages[i].place(len, (len >> i & 1) != 0), len, 1 << i);
    const sheaf_coefficients_t matrix{row, 1, len % 3 == 0 ? 1U : 2U, 0, 1};
    ASSERT_OK(sheaf_multiply(ex_, &matrix, reinterpret_cast<void**>(shards),
                             reinterpret_cast<void**>(shards + 2), len, SHEAF_MULTIPLY_ADD));
    ASSERT_OK(sheaf_sync(ex_));
    ASSERT_EQ(Bytes(shards[2], shards[2] + len), Bytes(len, matrix.columns == 1 ? 5 : 7));
  }
}

TEST_P(OnHostMemory, AProductsArraysMayLieInAnOutput) {
  const Bytes ones(1024, 1);
  const uint8_t row[] = {2, 4};
  std::vector<void*> output(ones.size() / sizeof(void*), const_cast<uint8_t*>(ones.data()));
  output[2] = output.data();
  const sheaf_coefficients_t matrix{row, 1, 2, 0, 1};
  ASSERT_OK(sheaf_multiply(ex_, &matrix, output.data(), &output[2], ones.size(), 0));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(std::memcmp(output.data(), Bytes(ones.size(), 6).data(), ones.size()), 0);
}

TEST_P(OnGpuStream, AGraphKeepsAProductsMatrix) {
  uint8_t* base = upload({3, 0});
  uint8_t coefficient = 2;
  const auto replay = driver_->capture(stream_, [&] {
    const sheaf_coefficients_t matrix{&coefficient, 1, 1, 0, 0};
    void* shards[] = {base, base + 1};
    EXPECT_OK(sheaf_multiply(ex_, &matrix, shards, shards + 1, 1, 0));
  });
  coefficient = 0;
  replay();
  EXPECT_EQ(download(), (Bytes{3, 6}));
}

}  // namespace
}  // namespace sheaf::test
