// Codes by themselves: shapes, matrices, and the cache of plans.
#include <malloc.h>

#include <thread>

#include "config.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

sheaf_status_t try_create(unsigned k, unsigned m, sheaf_matrix_t matrix) {
  sheaf_code_t* code = nullptr;
  const sheaf_status_t status = sheaf_code_create(k, m, matrix, &code);
  EXPECT_EQ(code != nullptr, status == SHEAF_OK);
  sheaf_code_destroy(code);
  return status;
}

bool rebuilds(const Stripes& stripes, const std::vector<size_t>& lost) {
  Bytes image = stripes.without(lost);
  return sheaf_reconstruct(nullptr, stripes.code, stripes.pointers(image.data()).data(),
                           present_without(lost, stripes.code.n()).data(),
                           stripes.len) == SHEAF_OK &&
         image == stripes.image;
}

TEST(Codes, Limits) {
  EXPECT_OK(try_create(255, 1, SHEAF_MATRIX_ISAL_CAUCHY));
  EXPECT_INVALID(try_create(255, 2, SHEAF_MATRIX_ISAL_CAUCHY), "k is 255 and m is 2");
  EXPECT_INVALID(try_create(0, 2, SHEAF_MATRIX_ISAL_CAUCHY), "k is 0");
  EXPECT_INVALID(try_create(2, 0, SHEAF_MATRIX_ISAL_CAUCHY), "m is 0");
  EXPECT_INVALID(try_create(~0U, 2, SHEAF_MATRIX_ISAL_CAUCHY), "k is 4294967295");
  EXPECT_INVALID(try_create(2, 2, SHEAF_MATRIX_SENTINEL), "matrix is");
  sheaf_code_t* code = nullptr;
  EXPECT_INVALID(sheaf_code_create(2, 2, SHEAF_MATRIX_JERASURE, nullptr), "code is NULL");
  EXPECT_INVALID(sheaf_code_create_custom(2, 2, nullptr, &code), "rows is NULL");
  EXPECT_INVALID(sheaf_code_describe(nullptr, nullptr, nullptr, nullptr), "code is NULL");
}

// Stored shards hold these numbers, so they never change.
TEST(Codes, NamesFollowTheEnum) {
  std::string names;
  for (const sheaf_matrix_t matrix : kMatrices)
    names += std::to_string(matrix) + sheaf_matrix_name(matrix) + " ";
  EXPECT_EQ(names, "0isal_cauchy 1isal_rs 2backblaze 3jerasure ");
  EXPECT_EQ(sheaf_matrix_name(static_cast<sheaf_matrix_t>(4)), nullptr);
}

TEST(Codes, IsalRsTakesOnlyTheShapesThatItProtects) {
  for (unsigned k = 1; k < 30; ++k) {
    for (unsigned m = 1; m < 30; ++m) {
      const bool safe = protects(SHEAF_MATRIX_ISAL_RS, k, m);
      EXPECT_ERROR(try_create(k, m, SHEAF_MATRIX_ISAL_RS), safe ? SHEAF_OK : SHEAF_ERR_INVALID_ARG,
                   safe ? "" : "use SHEAF_MATRIX_ISAL_CAUCHY");
    }
  }
}

TEST(Codes, EveryLossOfMShardsAtTheEdgeOfIsalRs) {
  Random random = seeded_random();
  for (const auto& [k, m] : {std::pair{21, 4}, {5, 5}, {4, 21}}) {
    const Stripes stripes(Code(k, m, SHEAF_MATRIX_ISAL_RS), 1, random);
    Bytes present(k + m, 1);
    std::fill_n(present.begin(), m, 0);
    do {
      Bytes shards(k + m);
      for (int i = 0; i < k + m; ++i) shards[i] = present[i] * stripes.image[stripes.offsets[i]];
      const sheaf_stripes_t layout{shards.data(), 1, 1, 1, 0};
      ASSERT_OK(sheaf_reconstruct_strided(nullptr, stripes.code, &layout, present.data(), nullptr));
      for (int i = 0; i < k + m; ++i) ASSERT_EQ(shards[i], stripes.image[stripes.offsets[i]]);
    } while (std::next_permutation(present.begin(), present.end()));
  }
}

TEST(Codes, SixteenThreadsShareACodeFromItsFirstUse) {
  Random random = seeded_random();
  const Stripes stripes(Code(40, 20), 8, random);
  std::atomic<int> waiting{16};
  std::vector<std::thread> threads;
  threads.reserve(16);
  for (int t = 0; t < 16; ++t) {
    // Threads meet the same losses in pairs, and together more than the cache holds.
    threads.emplace_back([&, seed = t / 2] {
      Random own(seed);
      --waiting;
      EXPECT_TRUE(eventually([&] { return waiting == 0; }));
      for (int i = 0; i < 30; ++i) EXPECT_TRUE(rebuilds(stripes, random_shards(own, 20, 60)));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

#if !SHEAF_SANITIZED  // a sanitizer has its own allocator
TEST(Codes, TheCacheOfPlansLevelsOff) {
  Random random = seeded_random();
  const Stripes stripes(Code(30, 6), 1, random);
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 100'000; ++i) {
    ASSERT_TRUE(rebuilds(stripes, random_shards(random, 6, 36)));
    ASSERT_TRUE(i % 1000 != 0 || mallinfo2().uordblks < before + (5 << 20)) << i;
  }
}
#endif

}  // namespace
}  // namespace sheaf::test
