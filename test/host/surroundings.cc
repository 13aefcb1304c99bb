// The program around the library: its forks, its floating-point modes and its exit.
#include <unistd.h>

#include <cfenv>
#include <cmath>
#include <thread>

#include "config.h"
#include "support/child.h"
#include "support/stripes.h"

namespace sheaf::test {
namespace {

#if !SHEAF_SANITIZED  // a sanitizer's own locks may be held at a fork
TEST(Fork, WhileAnotherThreadPlansAReconstruction) {
  Random random = seeded_random();
  const Code code(20, 6);
  const auto rebuilds = [&code](Stripes& stripes, Random& own) {
    const std::vector<size_t> lost = random_shards(own, 5, code.n());
    Bytes image = stripes.without(lost);
    return sheaf_reconstruct(nullptr, code, stripes.pointers(image.data()).data(),
                             present_without(lost, code.n()).data(), stripes.len) == SHEAF_OK &&
           image == stripes.image;
  };
  Stripes stripes(code, 8, random);
  std::atomic<bool> is_done{false};
  std::thread planner([&, own = random]() mutable {
    while (!is_done) EXPECT_TRUE(rebuilds(stripes, own));
  });
  bool all = true;
  for (int i = 0; i < 200 && all; ++i)
    all = holds_in_a_child([&] { return rebuilds(stripes, random); });
  is_done = true;
  planner.join();
  EXPECT_TRUE(all);
}

// Each process of the outer fork has not called the library yet.
TEST(Fork, WhileAnotherThreadMakesTheFirstCall) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto adds = [] {
    int values[] = {1, 2};
    return sheaf_reduce_strided(nullptr, values, values, values + 1, 1, 0, 1, SHEAF_INT32,
                                SHEAF_SUM, 1) == SHEAF_OK &&
           values[0] == 3;
  };
  const auto races = [&] {
    std::thread first(adds);
    bool all = true;
    for (int i = 0; i < 3; ++i) all &= holds_in_a_child(adds);
    first.join();
    return all;
  };
  const auto race_often = [&] {
    for (int i = 0; i < 100; ++i) {
      if (!holds_in_a_child(races)) _exit(1);
    }
    _exit(0);
  };
  EXPECT_EXIT(race_often(), testing::ExitedWithCode(0), "");
}
#endif

sheaf_executor_t* create_thread_executor() {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.mode = SHEAF_MODE_THREAD;
  sheaf_executor_t* ex = nullptr;
  must(sheaf_executor_create(&params, &ex));
  return ex;
}

template <class Element>
sheaf_op_t register_callback(void (*combine)(void*, const void*, size_t, void*)) {
  sheaf_op_params_t params{};
  params.size = sizeof params;
  params.name = "callback";
  params.element_size = sizeof(Element);
  params.element_alignment = alignof(Element);
  params.combine = combine;
  sheaf_op_t op{};
  must(sheaf_op_register(&params, &op));
  return op;
}

TEST(FloatModes, DoNotReachALongDoubleCallback) {
  const sheaf_op_t op =
      register_callback<long double>([](void* sum, const void* next, size_t, void*) {
        *static_cast<long double*>(sum) += *static_cast<const long double*>(next);
      });
  const long double terms[] = {1, 1e-40L};
  std::fesetround(FE_UPWARD);
  for (sheaf_executor_t* ex : {static_cast<sheaf_executor_t*>(nullptr), create_thread_executor()}) {
    long double sum = 0;
    EXPECT_OK(sheaf_reduce_strided(ex, &sum, terms, terms + 1, 1, 0, 1, SHEAF_CUSTOM, op, 1));
    EXPECT_OK(sheaf_executor_destroy(ex));
    EXPECT_TRUE(sum == 1);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }
  std::fesetround(FE_TONEAREST);
  EXPECT_OK(sheaf_op_release(op));
}

// A call may raise flags of its own.
TEST(FloatModes, NoTrapIsTakenAndNoFlagIsCleared) {
  const float values[] = {NAN, 1};
  for (const int traps : {0, FE_INVALID}) {
    float most = 0;
    std::feclearexcept(FE_ALL_EXCEPT);
    std::feraiseexcept(FE_DIVBYZERO);
    feenableexcept(traps);
    EXPECT_OK(sheaf_reduce_strided(nullptr, &most, values, values + 1, 1, 0, 1, SHEAF_FLOAT32,
                                   SHEAF_MAX, 1));
    fedisableexcept(traps);
    EXPECT_NE(std::fetestexcept(FE_DIVBYZERO), 0);
    EXPECT_TRUE(std::isnan(most));
  }
}

std::atomic<int> calls_begun{0};

// `post(op)` gives executors a great deal of work, with an operator whose every call sleeps. What
// counts is how many calls begin once the exit has.
template <class Post>
[[noreturn]] void post_and_exit(Post post, std::chrono::microseconds sleep, int max_calls) {
  static const std::chrono::microseconds kSleep = sleep;
  static int too_many = 0;
  // Handlers run in reverse order, so this follows the library's.
  std::atexit([] { _exit(calls_begun < too_many ? 0 : 1); });
  post(register_callback<char>([](void*, const void*, size_t, void*) {
    ++calls_begun;
    std::this_thread::sleep_for(kSleep);
  }));
  if (!eventually([] { return calls_begun >= 6; })) _exit(2);
  too_many = calls_begun + max_calls;
  std::exit(3);  // NOLINT(concurrency-mt-unsafe)
}

TEST(Exit, WaitsForNoMoreThanTheRunningTasks) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto post = [](sheaf_op_t op) {
    static char bytes[4];
    static const void* const sources[] = {bytes + 3, bytes + 3};
    for (int i = 0; i < 3; ++i) {
      const std::vector<sheaf_reduce_item_t> items(30000, {bytes + i, sources, 2, 1});
      must(sheaf_reduce_batch(create_thread_executor(), items.data(), items.size(), SHEAF_CUSTOM,
                              op, 1));
    }
  };
  EXPECT_EXIT(post_and_exit(post, std::chrono::milliseconds(20), 100), testing::ExitedWithCode(0),
              "");
}

// The task reads 512 MiB, which takes a call for each block of each source.
TEST(Exit, WaitsForOnlyAPartOfALongTask) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto post = [](sheaf_op_t op) {
    constexpr size_t kBytes = 4 << 20;
    static char source[kBytes];
    static char dst[kBytes];
    must(sheaf_reduce_strided(create_thread_executor(), dst, source, source, 127, 0, kBytes,
                              SHEAF_CUSTOM, op, 1));
  };
  EXPECT_EXIT(post_and_exit(post, std::chrono::microseconds(200), 16000),
              testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace sheaf::test
