// Encode, reconstruct, update and accumulate.
#include <cstring>
#include <numeric>

#include "support/guarded_buffer.h"
#include "support/hold.h"
#include "support/place.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

using Skew = Stripes::Skew;
constexpr Skew kSkews[] = {Skew::kNone, Skew::kAlike, Skew::kEach};

std::vector<size_t> parity_of(const Code& code) {
  std::vector<size_t> shards(code.m);
  std::iota(shards.begin(), shards.end(), code.k);
  return shards;
}

class Coding : public OnPlace {
 protected:
  testing::AssertionResult gives_back(const Stripes& stripes, sheaf_status_t status) {
    if (status != SHEAF_OK) return gives(status, SHEAF_OK);
    if (download() == stripes.image) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << stripes.code.k << "+" << stripes.code.m << " of " << stripes.len << " bytes from "
           << stripes.offsets[0] << " is wrong";
  }

  testing::AssertionResult encodes(const Stripes& stripes) {
    std::vector<void*> shards =
        stripes.pointers(upload(stripes.without(parity_of(stripes.code)), stripes.buffers()));
    const sheaf_status_t status = sheaf_encode(ex_, stripes.code, shards.data(), stripes.len);
    std::fill(shards.begin(), shards.end(), nullptr);  // the call must have copied it
    return gives_back(stripes, status);
  }

  sheaf_status_t reconstruct(const Stripes& stripes, const std::vector<size_t>& lost) {
    const std::vector<void*> shards =
        stripes.pointers(upload(stripes.without(lost), stripes.buffers()));
    return sheaf_reconstruct(ex_, stripes.code, shards.data(),
                             present_without(lost, shards.size()).data(), stripes.len);
  }

  testing::AssertionResult rebuilds(const Stripes& stripes, const std::vector<size_t>& lost) {
    return gives_back(stripes, reconstruct(stripes, lost))
           << " without " << testing::PrintToString(lost);
  }

  // The shards lie end to end.
  Bytes parity_for(const Code& code, Bytes data) {
    const size_t len = data.size() / code.k;
    data.resize(code.n() * len);
    const sheaf_stripes_t stripes{upload(data), len, len, 1, 0};
    must(sheaf_encode_strided(ex_, code, &stripes));
    const Bytes all = download();
    return {all.begin() + code.k * len, all.end()};
  }
};

INSTANTIATE_TEST_SUITE_P(, Coding, testing::ValuesIn(places()), testing::PrintToStringParamName());

TEST_P(Coding, KnownParity) {
  EXPECT_EQ(parity_for({4, 2, SHEAF_MATRIX_ISAL_CAUCHY}, {1, 2, 3, 4}), (Bytes{72, 15}));
  EXPECT_EQ(parity_for({4, 2, SHEAF_MATRIX_ISAL_RS}, {1, 2, 3, 4}), (Bytes{4, 41}));
  EXPECT_EQ(parity_for({4, 2, SHEAF_MATRIX_BACKBLAZE}, {1, 2, 3, 4}), (Bytes{69, 94}));
  EXPECT_EQ(parity_for({4, 2, SHEAF_MATRIX_JERASURE}, {1, 2, 3, 4}), (Bytes{4, 6}));
  EXPECT_EQ(parity_for({6, 3, SHEAF_MATRIX_ISAL_CAUCHY}, {1, 2, 3, 4, 5, 6}),
            (Bytes{242, 187, 184}));
  // From klauspost/reedsolomon's tests, and from the Jerasure manual.
  EXPECT_EQ(parity_for({5, 5, SHEAF_MATRIX_BACKBLAZE}, {0, 1, 4, 5, 2, 3, 6, 7, 8, 9}),
            (Bytes{12, 13, 10, 11, 14, 15, 90, 91, 94, 95}));
  EXPECT_EQ(parity_for({7, 7, SHEAF_MATRIX_JERASURE}, {0x6F, 0x82, 0xB5, 0x44, 0x72, 0x48, 0x6F}),
            (Bytes{0x49, 0x31, 0x0F, 0x0D, 0x63, 0x4F, 0xD2}));
}

TEST_P(Coding, EveryCoefficientTimesEveryByte) {
  Bytes bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  for (const uint8_t first : {0, 128}) {
    const Bytes parity = parity_for({1, 128, Bytes(&bytes[first], &bytes[first] + 128)}, bytes);
    for (size_t at = 0; at < parity.size(); ++at) {
      ASSERT_EQ(parity[at], field_product(first + at / 256, at % 256)) << at;
    }
  }
}

TEST_P(Coding, OneParityShardAtEveryOffset) {
  Random random = seeded_random();
  for (const sheaf_matrix_t matrix : kMatrices) {
    for (size_t offset = 1; offset < 32; ++offset) {
      Stripes stripes({5, 1, matrix}, 300, random);
      for (size_t& start : stripes.offsets) start += offset;
      stripes.encode_by_oracle();
      ASSERT_TRUE(encodes(stripes));
      ASSERT_TRUE(rebuilds(stripes, {offset % 6}));
    }
  }
}

TEST_P(Coding, EveryLossOfSmallShapes) {
  Random random = seeded_random();
  for (const sheaf_matrix_t matrix : kMatrices) {
    for (const auto& [k, m] : {std::pair{1, 1}, {1, 3}, {2, 2}, {3, 2}, {4, 3}, {2, 5}, {5, 3}}) {
      const Stripes stripes(Code(k, m, matrix), 70, random);
      for (unsigned pattern = 0; pattern < 1U << (k + m); ++pattern) {
        std::vector<size_t> lost;
        for (int i = 0; i < k + m; ++i) {
          if ((pattern >> i & 1) != 0) lost.push_back(i);
        }
        if (lost.size() <= stripes.code.m) {
          ASSERT_TRUE(rebuilds(stripes, lost));
          continue;
        }
        const std::string counts =
            std::to_string(k + m - lost.size()) + " of the " + std::to_string(k + m) + " shards";
        ASSERT_TRUE(gives(reconstruct(stripes, lost), SHEAF_ERR_UNRECOVERABLE, counts));
        ASSERT_TRUE(download() == stripes.without(lost));
      }
    }
  }
}

TEST_P(Coding, RandomShapesLengthsOffsetsAndLosses) {
  Random random = seeded_random();
  for (int i = 0; i < 300; ++i) {
    const bool is_wide = i % 20 == 0;
    const Code code = is_wide ? Code::random(random, 255, 1, 60) : Code::random(random, 20, 1, 9);
    const size_t len = between(random, 1, size_t{1} << between(random, 3, is_wide ? 8 : 12));
    const Stripes stripes(code, len, random, kSkews[i % 3]);
    ASSERT_TRUE(encodes(stripes));
    ASSERT_TRUE(rebuilds(stripes, random_shards(random, between(random, 1, code.m), code.n())));
  }
}

// Large enough for workers to share, for passes to take turns, and for a grid to stride.
TEST_P(Coding, LongShards) {
  Random random = seeded_random();
  for (const Skew skew : kSkews) {
    const Stripes stripes(Code(3, 5), between(random, 270'000, 280'000), random, skew);
    ASSERT_TRUE(encodes(stripes));
    ASSERT_TRUE(rebuilds(stripes, {0, 2}));
  }
}

// These have the paired form, or with many inputs are taken in groups, or both.
TEST_P(Coding, CauchyShapesOfOnePass) {
  Random random = seeded_random();
  for (unsigned k = 1; k <= 36; k += k < 20 ? 1 : 5) {
    for (unsigned m = 2; m <= 4; ++m) {
      const size_t len = between(random, 1, 500) + (k % 5 == 0 ? 16 << 10 : 0);
      ASSERT_TRUE(encodes(Stripes(Code(k, m), len, random, kSkews[(k + m) % 3])));
    }
  }
}

TEST_P(Coding, TheWidestShapes) {
  Random random = seeded_random();
  for (const auto& [k, m] : {std::pair{255, 1}, {1, 255}, {128, 128}}) {
    const Stripes stripes(Code(k, m), 67, random, Skew::kEach);
    ASSERT_TRUE(encodes(stripes));
    ASSERT_TRUE(rebuilds(stripes, random_shards(random, m, 256)));
  }
}

TEST_P(Coding, OnlyTheWantedShardsAreRebuilt) {
  const Code code(3, 2, SHEAF_MATRIX_BACKBLAZE);
  const Bytes parity = parity_for(code, {1, 2, 4});
  uint8_t* base = upload({0xEE, 2, 4, 0xEE, parity[1]});
  void* shards[] = {nullptr, base + 1, base + 2, base + 3, base + 4};
  const uint8_t present[] = {0, 1, 1, 0, 1};
  ASSERT_OK(sheaf_reconstruct(ex_, code, shards, present, 1));
  EXPECT_EQ(download(), (Bytes{0xEE, 2, 4, 7, parity[1]}));

  shards[3] = nullptr;
  EXPECT_OK(sheaf_reconstruct(ex_, code, shards, present, 1)) << "nothing is wanted";
  Random random = seeded_random();
  EXPECT_TRUE(rebuilds(Stripes(Code(9, 2), 100, random), {}));
}

TEST_P(Coding, ACustomMatrixLooksAmongAllSurvivors) {
  Bytes rows(100, 1);
  for (size_t at = 0; at < rows.size(); ++at) {
    for (size_t power = at / 10 * (at % 10); power > 0; --power)
      rows[at] = field_product(rows[at], 2);
  }
  Random random = seeded_random();
  const Stripes stripes(Code(10, 10, rows), 200, random);
  const std::vector<size_t> singular = {5, 8, 9, 11, 13, 14, 16, 17, 18, 19};
  EXPECT_ERROR(reconstruct(stripes, singular), SHEAF_ERR_UNRECOVERABLE,
               "10 of the 20 shards are present, 9 of them independent, and k is 10");
  EXPECT_TRUE(download() == stripes.without(singular));
  EXPECT_TRUE(rebuilds(stripes, {5, 8, 9, 11, 13, 16, 17, 18, 19}));
}

TEST_P(Coding, CustomRowsOfOnesAndZeros) {
  Random random = seeded_random();
  // Two local parities, a row of ones that is not the first, and one of zeros.
  const Code code(4, 5, Bytes{1, 1, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4, 1, 1, 1, 1, 0, 0, 0, 0});
  const Stripes stripes(code, 500, random);
  EXPECT_TRUE(encodes(stripes));
  EXPECT_TRUE(rebuilds(stripes, {0, 1, 2, 8}));
  EXPECT_TRUE(rebuilds(stripes, {8}));

  // Its own group is enough for a shard, though fewer than k survive.
  std::vector<void*> shards = stripes.pointers(upload(stripes.without({0}), stripes.buffers()));
  for (const size_t i : {2, 3, 5, 6, 7, 8}) shards[i] = nullptr;
  const uint8_t present[] = {0, 1, 0, 0, 1, 0, 0, 0, 0};
  EXPECT_TRUE(gives_back(stripes, sheaf_reconstruct(ex_, code, shards.data(), present, 500)));
}

TEST_P(Coding, UpdateEqualsAFreshEncode) {
  Random random = seeded_random();
  for (int i = 0; i < 60; ++i) {
    const Code code = i == 0 ? Code(1, 255) : Code::random(random, 12, 1, 7);
    Stripes stripes(code, between(random, 1, i == 1 ? 200'000 : 2000), random, kSkews[i % 3]);
    const unsigned index = between(random, 0, code.k - 1);
    // The new data goes after the shards.
    const size_t fresh = stripes.image.size() + i % 2;
    stripes.image.resize(fresh);
    for (const uint8_t byte : random_bytes(random, stripes.len)) stripes.image.push_back(byte);
    uint8_t* base = upload(stripes.image);
    const std::vector<void*> shards = stripes.pointers(base);
    ASSERT_OK(
        sheaf_update(ex_, code, index, shards[index], base + fresh, &shards[code.k], stripes.len));
    const sheaf_status_t status = sheaf_copy(ex_, shards[index], base + fresh, stripes.len);

    std::copy_n(&stripes.image[fresh], stripes.len, stripes.shard(index));
    stripes.encode_by_oracle();
    ASSERT_TRUE(gives_back(stripes, status));
  }
}

TEST_P(Coding, AccumulatingInAnyOrderEqualsEncoding) {
  Random random = seeded_random();
  for (int i = 0; i < 40; ++i) {
    const Code code = Code::random(random, 12, 1, 7);
    const Stripes stripes(code, between(random, 1, 2000), random, kSkews[i % 3]);
    const std::vector<void*> shards =
        stripes.pointers(upload(stripes.without(parity_of(code)), stripes.buffers()));
    int first = 1;
    for (const size_t j : random_shards(random, code.k, code.k)) {
      ASSERT_OK(sheaf_accumulate(ex_, code, j, shards[j], &shards[code.k], stripes.len,
                                 std::exchange(first, 0)));
    }
    ASSERT_TRUE(gives_back(stripes, SHEAF_OK));
  }
}

TEST_P(Coding, ManyStridedStripes) {
  Random random = seeded_random();
  for (int i = 0; i < 60; ++i) {
    const Code code = Code::random(random, 8, 1, 6);
    const Stripes stripes = Stripes::strided(code, between(random, 1, 1200),
                                             i == 0 ? 500 : between(random, 1, 9), random);
    sheaf_stripes_t layout =
        stripes.layout(upload(stripes.without(parity_of(code)), stripes.buffers()));
    ASSERT_TRUE(gives_back(stripes, sheaf_encode_strided(ex_, code, &layout)));

    const std::vector<size_t> lost = random_shards(random, code.m, code.n());
    const Bytes present = present_without(lost, code.n());
    const Bytes wanted = present_without({lost[0]}, code.n());
    layout = stripes.layout(upload(stripes.without(lost), stripes.buffers()));
    ASSERT_OK(sheaf_reconstruct_strided(ex_, code, &layout, present.data(), wanted.data()));
    ASSERT_TRUE(download() == stripes.without({lost[0]}));
    ASSERT_TRUE(gives_back(stripes,
                           sheaf_reconstruct_strided(ex_, code, &layout, present.data(), nullptr)));
  }
}

TEST_P(Coding, CodingAndReductionsKeepTheirOrder) {
  const Code sum(2, 1, SHEAF_MATRIX_ISAL_RS);
  constexpr size_t kLen = 500;
  Bytes image(3 * kLen, 1);
  uint8_t* base = upload(image);
  void* shards[] = {base, base + kLen, base + 2 * kLen};
  uint8_t first = 1;
  uint8_t parity = 1;
  for (int step = 0; step < 40; ++step) {
    ASSERT_OK(
        sheaf_reduce_strided(ex_, base, base, shards[2], 2, 0, kLen, SHEAF_UINT8, SHEAF_SUM, 1));
    ASSERT_OK(sheaf_encode(ex_, sum, shards, kLen));
    first += 2 * parity;
    parity = first ^ 1;
    if (step % 5 == 0) must(sheaf_sync(ex_));
  }
  std::fill_n(&image[0], kLen, first);
  std::fill_n(&image[2 * kLen], kLen, parity);
  EXPECT_EQ(download(), image);
}

TEST_P(OnQueue, ACodeMayGoWhileItsWorkWaits) {
  Random random = seeded_random();
  Stripes stripes(Code(5, 3), 3000, random);
  const Code other(5, 3);
  const std::vector<void*> shards =
      stripes.pointers(upload(stripes.without({1, 5, 6, 7}), stripes.buffers()));
  ASSERT_OK(sheaf_mem_copy(ex_, shards[5], stripes.shard(5), stripes.len));
  {
    const ExecutorHold hold(ex_, driver_, stream_);
    const Bytes present = present_without({1, 6, 7}, 8);
    ASSERT_OK(sheaf_reconstruct(ex_, stripes.code, shards.data(), present.data(), stripes.len));
    ASSERT_OK(sheaf_encode(ex_, stripes.code, shards.data(), stripes.len));
    stripes.code.destroy();
    ASSERT_OK(sheaf_encode(ex_, other, shards.data(), stripes.len));
  }
  EXPECT_TRUE(download() == stripes.image);
  EXPECT_EQ(counters_of(ex_).bytes / stripes.len, 9U);
}

TEST_P(OnGpuStream, AGraphReplaysCodingAfterItsCodeIsGone) {
  Random random = seeded_random();
  Stripes stripes(Code(200, 6), 100, random, Skew::kEach);
  uint8_t* base = upload(stripes.without({200, 201, 205}));
  const auto replay = driver_->capture(stream_, [&] {
    EXPECT_OK(sheaf_encode(ex_, stripes.code, stripes.pointers(base).data(), 100));
    EXPECT_OK(sheaf_locate(ex_, stripes.code, stripes.pointers(base).data(), 100,
                           stripes.verdicts(base)));
  });
  stripes.code.destroy();
  replay();
  Bytes actual = download();
  EXPECT_EQ(stripes.extract_verdicts(&actual)[0], SHEAF_VERDICT_INTACT);
  EXPECT_TRUE(actual == stripes.image);
}

TEST_P(OnHostMemory, ShardsAgainstGuardPages) {
  const GuardedBuffer buffers[14];
  Random random = seeded_random();
  for (unsigned k = 1; k <= 11; ++k) {
    const Code code(k, 3);
    for (size_t len = 0; len < 1200; len += len <= 65 ? 1 : 157) {
      Stripes stripes(code, len, random);
      std::vector<void*> shards;
      for (size_t i = 0; i < code.n(); ++i) {
        shards.push_back(buffers[i].place(len, random() % 2 == 0));
        std::memcpy(shards[i], stripes.shard(i), i < k ? len : 0);
      }
      sheaf_verdict_t verdict = 0;
      ASSERT_OK(sheaf_encode(ex_, code, shards.data(), len));
      ASSERT_OK(sheaf_locate(ex_, code, shards.data(), len, &verdict));
      ASSERT_OK(sheaf_sync(ex_));
      ASSERT_EQ(verdict, SHEAF_VERDICT_INTACT);
      ASSERT_EQ(std::memcmp(shards[k + 2], stripes.shard(k + 2), len), 0);
    }
  }
}

}  // namespace
}  // namespace sheaf::test
