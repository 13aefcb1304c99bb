// Operators that are defined elsewhere, or nowhere, and call_noinline in a kernel.
#include <sheaf/kernel/custom.h>

#include <numeric>

#include "machine_code/big_body.h"
#include "sim/fixture.h"

SHEAF_EXTERN_OPERATOR(Nowhere, int, defined_nowhere);
SHEAF_EXTERN_OPERATOR(Somewhere, int, defined_somewhere);

int defined_somewhere(int a, int b) { return 10 * a + b; }

namespace sheaf::test {
namespace {

// As when the host finds the function in another shared library, and the device cannot.
struct OnlyOnTheHost : kernel::DefinedElsewhere {
  using Element = int;
  static inline thread_local bool is_host = false;

  int operator()(int a, int) const {
    EXPECT_TRUE(is_host);
    return a;
  }
  static bool is_defined() { return is_host; }
};

class CustomOnSimulator : public Simulator {
 protected:
  sheaf_status_t reduce(sheaf_op_t op) {
    return sheaf_reduce_strided(ex_, words_, words_, words_ + 1, 2, sizeof(int), 1, SHEAF_CUSTOM,
                                op, 1);
  }

  int words_[3] = {1, 2, 3};
};

TEST_F(CustomOnSimulator, AnExternOperatorRuns) {
  sheaf_op_t op{};
  ASSERT_OK(register_operator<Somewhere>("somewhere", &op));
  ASSERT_OK(create(SHEAF_MODE_PERSISTENT));
  ASSERT_OK(reduce(op));
  ASSERT_OK(sheaf_op_release(op));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(words_[0], 123);
}

TEST_F(CustomOnSimulator, AFunctionThatNobodyDefinedIsRefused) {
  sheaf_op_t op{};
  EXPECT_ERROR(register_operator<Nowhere>("nowhere", &op), SHEAF_ERR_UNSUPPORTED,
               "\"nowhere\" is declared, but is not defined");
}

TEST_F(CustomOnSimulator, SoIsOneThatOnlyTheHostHas) {
  OnlyOnTheHost::is_host = true;
  sheaf_op_t op{};
  ASSERT_OK(register_operator<OnlyOnTheHost>("half", &op));
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  for (int i = 0; i < 2; ++i)
    EXPECT_ERROR(reduce(op), SHEAF_ERR_UNSUPPORTED, "is not defined in its");
  EXPECT_OK(sheaf_sync(ex_));
  EXPECT_OK(sheaf_op_release(op));
}

TEST_F(CustomOnSimulator, AFailedExecutorLetsGoOfTheOperator) {
  int releases = 0;
  sheaf_op_params_t params{};
  add_kernels<Somewhere>(&params);
  params.name = "somewhere";
  params.context = &releases;
  params.released = [](void* count) { ++*static_cast<int*>(count); };
  sheaf_op_t op{};
  ASSERT_OK(sheaf_op_register(&params, &op));
  ASSERT_OK(create(SHEAF_MODE_THREAD));
  ASSERT_OK(reduce(op));
  ASSERT_OK(sheaf_sync(ex_));
  sim::fail_after(0, simErrorIllegalAddress);
  EXPECT_TRUE(eventually([&] { return reduce(op) != SHEAF_OK; }));
  ASSERT_OK(sheaf_op_release(op));
  EXPECT_EQ(sheaf_executor_destroy(std::exchange(ex_, nullptr)), SHEAF_ERR_DEVICE);
  EXPECT_EQ(releases, 1);
}

TEST_F(CustomOnSimulator, CallNoinlineChangesNoResult) {
  std::vector<uint32_t> original(9 * 64);
  std::iota(original.begin(), original.end(), 1);
  std::vector<uint32_t> inlined = original, called = original;
  ASSERT_EQ(kernel::vendor::launch(big_kernel<Inlined>, 1, 64, nullptr, inlined.data()),
            simSuccess);
  ASSERT_EQ(kernel::vendor::launch(big_kernel<NotInlined>, 1, 64, nullptr, called.data()),
            simSuccess);
  ASSERT_EQ(simStreamSynchronize(nullptr), simSuccess);
  EXPECT_EQ(called, inlined);
  EXPECT_NE(called, original);
}

}  // namespace
}  // namespace sheaf::test
