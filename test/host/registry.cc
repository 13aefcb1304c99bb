// Registering and releasing operators, and call_noinline on the host.
#include <sheaf/kernel/custom.h>

#include <memory>

#include "support/expect.h"

namespace sheaf::test {
namespace {

struct Difference {
  using Element = int;
  int operator()(int a, int b) const { return a - b; }
};

sheaf_op_params_t difference() {
  sheaf_op_params_t params{};
  params.name = "difference";
  add_kernels<Difference>(&params);
  return params;
}

sheaf_status_t subtract(sheaf_op_t op, int* result) {
  const int values[] = {10, 3, 2};
  return sheaf_reduce_strided(nullptr, result, values, values + 1, 2, sizeof(int), 1, SHEAF_CUSTOM,
                              op, 1);
}

TEST(Registry, AnOperatorIsKnownUntilItIsReleased) {
  sheaf_op_t op{};
  ASSERT_OK(register_operator<Difference>(std::string("difference").c_str(), &op));
  EXPECT_STREQ(sheaf_op_name(op), "difference");
  EXPECT_EQ(sheaf_op_supported(SHEAF_CUSTOM, op), 1);
  EXPECT_EQ(sheaf_op_supported(SHEAF_INT32, op), 0);
  ASSERT_OK(sheaf_op_release(op));
  EXPECT_EQ(sheaf_op_name(op), nullptr);
  EXPECT_EQ(sheaf_op_supported(SHEAF_CUSTOM, op), 0);
  EXPECT_INVALID(sheaf_op_release(op), "released");
  EXPECT_INVALID(sheaf_op_release(SHEAF_SUM), "op is 0");
}

TEST(Registry, KernelsOfAnotherReleaseAreRefused) {
  sheaf_op_params_t params = difference();
  sheaf_kernels_t later = *params.kernels[SHEAF_CPU];
  later.version += 100;
  params.kernels[SHEAF_CPU] = &later;
  sheaf_op_t op = SHEAF_SUM;
  EXPECT_ERROR(sheaf_op_register(&params, &op), SHEAF_ERR_UNSUPPORTED,
               "\"difference\" were compiled with another release's headers");
  EXPECT_EQ(op, SHEAF_SUM);
}

TEST(Registry, BadParametersAreNamed) {
  const auto with = [](auto change) {
    sheaf_op_params_t params = difference();
    sheaf_op_t op{};
    change(params);
    return sheaf_op_register(&params, &op);
  };
  const std::string long_name(SHEAF_MAX_OP_NAME + 1, 'x');
  EXPECT_INVALID(with([](auto& p) { p.size = 8; }), "size is 8");
  EXPECT_INVALID(with([](auto& p) { p.name = nullptr; }), "name is NULL");
  EXPECT_INVALID(with([&](auto& p) { p.name = long_name.c_str(); }), "name has 128 bytes");
  EXPECT_INVALID(with([](auto& p) { p.element_size = 0; }), "element_size is 0");
  EXPECT_INVALID(with([](auto& p) { p.element_size = 4100; }), "element_size is 4100");
  EXPECT_INVALID(with([](auto& p) { p.element_size = 8; }), "an element_size of 8");
  EXPECT_INVALID(with([](auto& p) { p.element_alignment = 3; }), "element_alignment is 3");
  EXPECT_INVALID(with([](auto& p) { p.element_alignment = 8; }), "element_alignment is 8");
  EXPECT_INVALID(with([](auto& p) { p.element_alignment = 1; }), "element_alignment");
  EXPECT_INVALID(with([](auto& p) { p.kernels[SHEAF_HIP] = p.kernels[0]; }), "not for hip");
  EXPECT_INVALID(with([](auto& p) { p.kernels[5] = p.kernels[0]; }), "backend is 5");
  EXPECT_INVALID(with([](auto& p) { p.kernels[0] = nullptr; }), "combine is NULL");
  EXPECT_INVALID(sheaf_op_register(nullptr, nullptr), "params is NULL");
}

TEST(Registry, TheLimitCountsOnlyLiveOperators) {
  const sheaf_op_params_t params = difference();
  std::vector<sheaf_op_t> ops(SHEAF_MAX_CUSTOM_OPS);
  for (int round = 0; round < 2; ++round) {
    for (sheaf_op_t& op : ops) ASSERT_OK(sheaf_op_register(&params, &op));
    sheaf_op_t extra{};
    EXPECT_ERROR(sheaf_op_register(&params, &extra), SHEAF_ERR_NO_MEMORY, "4096 operators");
    for (const sheaf_op_t op : ops) ASSERT_OK(sheaf_op_release(op));
  }
}

TEST(Registry, AReleaseMayRaceWithUse) {
  constexpr int kRounds = 3000;
  std::atomic<sheaf_op_t> latest{SHEAF_SUM};
  std::atomic<int> releases{0};
  std::thread user([&] {
    for (const auto end = std::chrono::steady_clock::now() + kMaxWait;
         releases < kRounds && std::chrono::steady_clock::now() < end;) {
      int result = 0;
      const bool ran = subtract(latest, &result) == SHEAF_OK;
      EXPECT_EQ(result, ran ? 5 : 0);
    }
  });
  sheaf_op_params_t params = difference();
  params.context = &releases;
  params.released = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
  for (int round = 0; round < kRounds; ++round) {
    sheaf_op_t op{};
    must(sheaf_op_register(&params, &op));
    latest = op;
    std::this_thread::yield();
    must(sheaf_op_release(op));
  }
  user.join();
  EXPECT_EQ(releases, kRounds);
}

int& first_of(int& a, int&) { return a; }

TEST(CallNoinline, ForwardsArgumentsAndResults) {
  int a = 1, b = 2;
  EXPECT_EQ(&call_noinline(first_of, a, b), &a);
  EXPECT_EQ(&call_noinline(&first_of, b, a), &b);
  EXPECT_EQ(call_noinline(Difference{}, 7, b), 5);
  auto counter = [n = 0]() mutable { return ++n; };
  call_noinline(counter);
  EXPECT_EQ(call_noinline(counter), 2);
  call_noinline([&] { a = 9; });
  EXPECT_EQ(a, 9);
  EXPECT_EQ(
      *call_noinline([](std::unique_ptr<int> only) { return only; }, std::make_unique<int>(4)), 4);
}

}  // namespace
}  // namespace sheaf::test
