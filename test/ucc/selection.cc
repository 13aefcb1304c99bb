// When a component takes over from stock, and what it says when it does not.
#include "ucc/loaded.h"

namespace sheaf::test {
namespace {

using mock_ucc::kBeforeUcx115;
using mock_ucc::kSinceUcx115;

// UCC calls a failed `init` again at each of its own.
std::string refusal_of(const Loaded& component, size_t offset = kSinceUcx115) {
  return printed_by([&] {
    for (int i = 0; i < 3; ++i) EXPECT_LT(component.calls(offset).init(nullptr), 0);
  });
}

TEST(Selection, AKnownReleaseIsServedInSilence) {
  mock_ucc::reset(kSinceUcx115);
  const Loaded cpu("cpu");
  EXPECT_EQ(printed_by([&] { EXPECT_EQ(cpu.calls().init(nullptr), 0); }), "");
  ucc::Attributes attributes{3, -1, -1};
  EXPECT_EQ(cpu.calls().describe(&attributes), 0);
  EXPECT_EQ(attributes.thread_mode, 2);
  EXPECT_EQ(attributes.max_buffers, 9);
}

TEST(Selection, EachHasItsOwnNameAndType) {
  mock_ucc::reset(kSinceUcx115);
  for (const auto& [name, type] : {std::pair{"cuda", 0}, {"cpu", 1}, {"rocm", 2}}) {
    const Loaded component(name);
    EXPECT_EQ(component.at<const char*>(0), std::string("sheaf ") + name + " ec");
    EXPECT_EQ(component.at<int>(36), type);
    EXPECT_GT(component.at<size_t>(72), 0U);
  }
}

TEST(Selection, AnUnknownReleaseIsLeftToStock) {
  for (const auto& [major, minor] : {std::pair{1U, 2U}, {1U, 9U}, {2U, 5U}}) {
    mock_ucc::reset(kSinceUcx115, major, minor);
    EXPECT_TRUE(says_once(refusal_of(Loaded("cpu")),
                          "this is UCC " + std::to_string(major) + "." + std::to_string(minor)));
  }
}

TEST(Selection, AnUnknownLayoutIsLeftToStock) {
  for (const size_t offset : {kBeforeUcx115, size_t{112}, size_t{120}, size_t{160}}) {
    mock_ucc::reset(offset);
    const Loaded cpu("cpu");
    EXPECT_TRUE(says_once(refusal_of(cpu, offset), "a layout that Sheaf does not know"));
    EXPECT_EQ(cpu.at<uintptr_t>(offset - 8), 0U);
  }
}

TEST(Selection, WithoutStockEitherLayoutIsRefused) {
  mock_ucc::reset(kSinceUcx115);
  for (const size_t offset : {kBeforeUcx115, kSinceUcx115}) {
    EXPECT_TRUE(says_once(refusal_of(Loaded("cpu", false), offset), "has not loaded its own"));
  }
}

TEST(Selection, TheAnswerStandsForTheWholeProcess) {
  mock_ucc::reset(kSinceUcx115);
  const Loaded cpu("cpu");
  {
    const ScopedSetting off("SHEAF_UCC_CPU", "No");
    EXPECT_EQ(refusal_of(cpu), "");
  }
  EXPECT_EQ(refusal_of(cpu), "");
}

TEST(Selection, ABadSettingIsNamed) {
  mock_ucc::reset(kSinceUcx115);
  const ScopedSetting bad("SHEAF_UCC_CPU", "perhaps");
  EXPECT_TRUE(says_once(refusal_of(Loaded("cpu")),
                        "SHEAF_UCC_CPU is \"perhaps\"; the choices are auto, yes, no"));
}

TEST(Selection, AGpuComponentWaitsToBeAsked) {
  mock_ucc::reset(kSinceUcx115);
  EXPECT_EQ(refusal_of(Loaded("cuda")), "");
  EXPECT_EQ(refusal_of(Loaded("rocm")), "");
  const ScopedSetting report("SHEAF_UCC_REPORT", "yes");
  EXPECT_EQ(refusal_of(Loaded("cuda")), "");
  EXPECT_EQ(refusal_of(Loaded("rocm")), "");
}

TEST(Selection, AMissingDeviceIsExplainedToWhoeverAsked) {
  int devices = 0;
  const bool has_cuda = sheaf_device_count(SHEAF_CUDA, &devices) == SHEAF_OK;
  if (sheaf_device_count(has_cuda ? SHEAF_HIP : SHEAF_CUDA, &devices) == SHEAF_OK) {
    GTEST_SKIP() << "both vendors have a device";
  }
  const std::string reason = sheaf_last_error();
  mock_ucc::reset(kSinceUcx115);
  const ScopedSetting asked(has_cuda ? "SHEAF_UCC_ROCM" : "SHEAF_UCC_CUDA", "YES");
  EXPECT_TRUE(says_once(refusal_of(Loaded(has_cuda ? "rocm" : "cuda")), reason));
}

// As UCC's ROCm component does when two of its collectives are alive at once.
TEST(CpuComponent, AnExecutorMayBeFinalisedTwice) {
  mock_ucc::reset(kSinceUcx115);
  const Loaded cpu("cpu");
  const ucc::ExecutorCalls& calls = cpu.calls().executor;
  const ucc::ExecutorParams params{1, ucc::kCpuThread, 0};
  ucc::Executor *first = nullptr, *second = nullptr;
  ASSERT_EQ(calls.create(&params, &first), 0);
  ASSERT_EQ(calls.destroy(first), 0);
  EXPECT_EQ(calls.start(first, nullptr), 0);
  EXPECT_EQ(calls.destroy(first), 0);
  ASSERT_EQ(calls.create(&params, &first), 0);
  ASSERT_EQ(calls.create(&params, &second), 0);
  EXPECT_NE(first, second);
  calls.destroy(first);
  calls.destroy(second);
}

}  // namespace
}  // namespace sheaf::test
