// Verify and locate, and the arguments that coding calls refuse.
#include "support/place.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

using Skew = Stripes::Skew;
using Verdicts = std::vector<sheaf_verdict_t>;
constexpr sheaf_verdict_t kIntact = SHEAF_VERDICT_INTACT;
constexpr sheaf_verdict_t kDamaged = SHEAF_VERDICT_DAMAGED;

class CodingChecks : public OnPlace {
 protected:
  template <class Call>
  Verdicts verdicts_of(const Stripes& stripes, Call call) {
    uint8_t* base = upload(stripes.image, stripes.buffers());
    must(call(base));
    Bytes actual = download();
    Verdicts verdicts = stripes.extract_verdicts(&actual);
    EXPECT_TRUE(actual == stripes.image) << "something but the verdicts was written";
    return verdicts;
  }

  template <class Function>
  sheaf_verdict_t verdict_of(Function function, const Stripes& stripes) {
    return verdicts_of(stripes, [&](uint8_t* base) {
      return function(ex_, stripes.code, stripes.pointers(base).data(), stripes.len,
                      stripes.verdicts(base));
    })[0];
  }
  sheaf_verdict_t verify(const Stripes& stripes) { return verdict_of(sheaf_verify, stripes); }
  sheaf_verdict_t locate(const Stripes& stripes) { return verdict_of(sheaf_locate, stripes); }
};

INSTANTIATE_TEST_SUITE_P(, CodingChecks, testing::ValuesIn(places()),
                         testing::PrintToStringParamName());

// One bit, or a run of bytes.
void damage(Stripes& stripes, size_t shard, Random& random, size_t stripe = 0) {
  const size_t start = between(random, 0, stripes.len - 1);
  const size_t end = random() % 2 == 0 ? start + 1 : between(random, start + 1, stripes.len);
  uint8_t* bytes = stripes.shard(shard, stripe);
  bytes[start] ^= 1 << random() % 8;
  for (size_t at = start + 1; at < end; ++at) bytes[at] = static_cast<uint8_t>(random());
}

TEST_P(CodingChecks, OneFlippedBitInAnyByteOfAnyShard) {
  Random random = seeded_random();
  Stripes stripes(Code(6, 3), 200, random, Skew::kEach);
  EXPECT_EQ(verify(stripes), kIntact);
  EXPECT_EQ(locate(stripes), kIntact);
  for (size_t at = 0; at < stripes.len; ++at) {
    const auto shard = static_cast<sheaf_verdict_t>(at % 9);
    stripes.shard(shard)[at] ^= 1 << at % 8;
    ASSERT_EQ(verify(stripes), kDamaged) << at;
    ASSERT_EQ(locate(stripes), shard) << at;
    stripes.shard(shard)[at] ^= 1 << at % 8;
  }
}

TEST_P(CodingChecks, RandomDamageToOneShardIsLocated) {
  Random random = seeded_random();
  for (int i = 0; i < 200; ++i) {
    const Code code =
        i % 25 == 0 ? Code::random(random, 254, 2, 20) : Code::random(random, 12, 2, 9);
    const size_t len = i == 1 ? 300'000 : between(random, 1, i % 25 == 0 ? 200 : 2500);
    Stripes stripes(code, len, random, static_cast<Skew>(i % 3));
    ASSERT_EQ(locate(stripes), kIntact);
    const auto shard = static_cast<sheaf_verdict_t>(between(random, 0, code.n() - 1));
    damage(stripes, shard, random);
    ASSERT_EQ(verify(stripes), kDamaged);
    ASSERT_EQ(locate(stripes), shard) << code.k << "+" << code.m << " of " << len;
  }
}

TEST_P(CodingChecks, FewerThanMDamagedShardsAreNeverTakenForOne) {
  Random random = seeded_random();
  for (int i = 0; i < 200; ++i) {
    const Code code = Code::random(random, 12, 3, 9);
    // In one byte, they must be told apart by the rows alone.
    Stripes stripes(code, i % 2 == 0 ? 1 : between(random, 1, 2500), random,
                    static_cast<Skew>(i % 3));
    for (const size_t shard : random_shards(random, between(random, 2, code.m - 1), code.n())) {
      damage(stripes, shard, random);
    }
    ASSERT_EQ(verify(stripes), kDamaged);
    ASSERT_EQ(locate(stripes), kDamaged) << code.k << "+" << code.m << " of " << stripes.len;
  }
}

TEST_P(CodingChecks, TheLimitOfLocate) {
  Random random = seeded_random();
  Stripes stripes(Code(4, 2, SHEAF_MATRIX_ISAL_RS), 100, random);
  stripes.shard(4)[10] ^= 1;
  stripes.shard(5)[11] ^= 1;
  EXPECT_EQ(locate(stripes), kDamaged);
  // The same flip in both parity shards is just what a flip in data shard 0 looks like.
  stripes.shard(5)[11] ^= 1;
  stripes.shard(5)[10] ^= 1;
  EXPECT_EQ(locate(stripes), 0);
}

// Each update switches the parity between the data's and that of other content in shard 0. It takes
// several launches, and a locate from another thread must never see it half done.
TEST_P(OnGpu, ACodingTaskIsWholeToOtherThreads) {
  constexpr size_t kRounds = 60;  // their verdicts fit before the first shard
  Random random = seeded_random();
  const Stripes stripes(Code(2, 12), 40, random);
  uint8_t* base = upload(stripes.image);
  const std::vector<void*> shards = stripes.pointers(base);
  std::thread updater([&] {
    for (size_t i = 0; i < 2 * kRounds; ++i) {
      EXPECT_OK(sheaf_update(ex_, stripes.code, 0, shards[0], shards[1], &shards[2], stripes.len));
    }
  });
  for (size_t i = 0; i < kRounds; ++i) {
    EXPECT_OK(
        sheaf_locate(ex_, stripes.code, shards.data(), stripes.len, stripes.verdicts(base) + i));
  }
  updater.join();
  Bytes actual = download();
  for (size_t i = 0; i < kRounds; ++i) {
    const sheaf_verdict_t verdict = stripes.verdicts(actual.data())[i];
    EXPECT_TRUE(verdict == kIntact || verdict == 0) << verdict;
  }
}

TEST_P(CodingChecks, EachStripeHasItsOwnVerdict) {
  Random random = seeded_random();
  for (const size_t count : {1, 2, 7, 40, 300}) {
    const Code code = Code::random(random, 8, 2, 6);
    Stripes stripes = Stripes::strided(code, between(random, 1, 900), count, random);
    Verdicts located(count, kIntact);
    Verdicts verified(count, kIntact);
    for (const size_t stripe : random_shards(random, (count + 1) / 2, count)) {
      located[stripe] = static_cast<sheaf_verdict_t>(between(random, 0, code.n() - 1));
      verified[stripe] = kDamaged;
      damage(stripes, located[stripe], random, stripe);
    }
    for (const auto& [function, wanted] :
         {std::pair{&sheaf_verify_strided, verified}, {&sheaf_locate_strided, located}}) {
      const auto call = [&, function = function](uint8_t* base) {
        const sheaf_stripes_t layout = stripes.layout(base);
        return function(ex_, code, &layout, stripes.verdicts(base));
      };
      EXPECT_EQ(verdicts_of(stripes, call), wanted);
    }
  }
}

TEST_P(CodingChecks, LocateNeedsTwoRowsThatTellShardsApart) {
  Random random = seeded_random();
  for (const Code& code :
       {Code(4, 1), Code(2, 2, Bytes{1, 2, 2, 4}), Code(2, 2, Bytes{1, 1, 1, 0})}) {
    Stripes stripes(code, 50, random);
    damage(stripes, 0, random);
    EXPECT_EQ(verify(stripes), kDamaged);
    uint8_t* base = upload(stripes.image);
    EXPECT_ERROR(sheaf_locate(ex_, code, stripes.pointers(base).data(), 50, stripes.verdicts(base)),
                 SHEAF_ERR_UNSUPPORTED, code.m == 1 ? "m is 1" : "first two rows");
  }
}

TEST_P(CodingChecks, BadListsAreRefusedAndNothingIsWritten) {
  Random random = seeded_random();
  const Bytes image = random_bytes(random, 1000);
  uint8_t* base = upload(image);
  auto* verdict = reinterpret_cast<sheaf_verdict_t*>(base + 900);
  const Code code(2, 2);
  using List = std::vector<void*>;
  const List good = {base, base + 100, base + 200, base + 300};
  const auto with = [&](size_t i, void* pointer) {
    List list = good;
    list[i] = pointer;
    return list;
  };
  const uint8_t present[] = {0, 1, 1, 1};

  EXPECT_INVALID(sheaf_encode(ex_, nullptr, good.data(), 100), "code is NULL");
  EXPECT_INVALID(sheaf_encode(ex_, code, nullptr, 100), "shards is NULL");
  EXPECT_INVALID(sheaf_encode(ex_, code, with(3, nullptr).data(), 100), "shards[3] is NULL");
  EXPECT_INVALID(sheaf_encode(ex_, code, good.data(), SIZE_MAX), "overflows");
  EXPECT_INVALID(sheaf_encode(ex_, code, good.data(), 101), "overlaps shards[1]");
  EXPECT_INVALID(sheaf_encode(ex_, code, with(3, base).data(), 100), "overlaps shards[0]");
  EXPECT_INVALID(sheaf_encode(ex_, code, with(3, base + 299).data(), 100), "overlaps shards[3]");
  EXPECT_INVALID(sheaf_reconstruct(ex_, code, good.data(), nullptr, 100), "present is NULL");
  EXPECT_INVALID(sheaf_reconstruct(ex_, code, with(1, nullptr).data(), present, 100),
                 "shards[1] is NULL");
  EXPECT_INVALID(sheaf_reconstruct(ex_, code, with(3, base + 1).data(), present, 99),
                 "overlaps shards[3]");
  EXPECT_INVALID(sheaf_update(ex_, code, 2, base, base, &good[2], 100), "index is 2");
  EXPECT_INVALID(sheaf_update(ex_, code, 0, base, nullptr, &good[2], 100), "new_data is NULL");
  EXPECT_INVALID(sheaf_update(ex_, code, 0, base + 399, base, &good[2], 100), "overlaps old_data");
  EXPECT_INVALID(sheaf_accumulate(ex_, code, 0, base, nullptr, 100, 1), "parity is NULL");
  EXPECT_INVALID(sheaf_accumulate(ex_, code, 0, base, &with(3, nullptr)[2], 100, 1),
                 "parity[1] is NULL");
  EXPECT_INVALID(sheaf_verify(ex_, code, good.data(), 100, nullptr), "verdict is NULL");
  EXPECT_INVALID(sheaf_verify(ex_, code, with(2, base + 801).data(), 100, verdict),
                 "overlaps shard 2");
  EXPECT_INVALID(sheaf_verify(ex_, code, with(2, base + 903).data(), 50, verdict),
                 "overlaps shard 2");

  EXPECT_OK(sheaf_encode(ex_, code, nullptr, 0));
  EXPECT_OK(sheaf_reconstruct(ex_, code, nullptr, nullptr, 0));
  EXPECT_OK(sheaf_update(ex_, code, 1, nullptr, nullptr, nullptr, 0));
  EXPECT_OK(sheaf_verify(ex_, code, nullptr, 0, nullptr));
  EXPECT_TRUE(download() == image);
  EXPECT_OK(sheaf_encode(ex_, code, with(1, base + 1).data(), 100)) << "inputs may overlap";
}

// Against a byte-by-byte count of who covers what.
TEST_P(CodingChecks, StridesAreRefusedJustWhenShardsOverlap) {
  const Code code(2, 1);
  uint8_t* base = upload(Bytes(200));
  for (size_t shard_stride = 0; shard_stride < 16; ++shard_stride) {
    for (size_t stripe_stride = 0; stripe_stride < 16; ++stripe_stride) {
      std::vector<int> covers(200);
      for (size_t at = 0; at < 18; ++at)
        ++covers[at % 2 + at / 2 % 3 * shard_stride + at / 6 * stripe_stride];
      const bool apart = *std::max_element(covers.begin(), covers.end()) == 1;
      const sheaf_stripes_t stripes{base, 2, shard_stride, 3, stripe_stride};
      ASSERT_EQ(sheaf_encode_strided(ex_, code, &stripes), apart ? SHEAF_OK : SHEAF_ERR_INVALID_ARG)
          << shard_stride << " and " << stripe_stride;
    }
  }
  const auto encode = [&](const sheaf_stripes_t& stripes) {
    return sheaf_encode_strided(ex_, code, &stripes);
  };
  EXPECT_INVALID(sheaf_encode_strided(ex_, code, nullptr), "stripes is NULL");
  EXPECT_INVALID(encode({nullptr, 1, 1, 1, 0}), "base is NULL");
  EXPECT_INVALID(encode({base, 1, SIZE_MAX / 2 + 1, 1, 0}), "overflow");
  EXPECT_INVALID(encode({base, 1, 1, SIZE_MAX, 3}), "overflow");
  EXPECT_OK(encode({nullptr, 5, 0, 0, 0}));
  EXPECT_OK(encode({nullptr, 0, 0, 5, 0}));
}

}  // namespace
}  // namespace sheaf::test
