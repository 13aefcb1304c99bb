// Faults of the device, which only the simulator can plant.
#include <sstream>

#include "sim/device.h"
#include "ucc/fixture.h"

namespace sheaf::test {
namespace {

// AddressSanitizer remarks on the simulator's fibres, when one starts and when a fault ends one.
std::string without_sanitizer_remarks(const std::string& text) {
  std::istringstream lines(text);
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("WARNING: ASan") == std::string::npos && line.rfind("False positive", 0) != 0 &&
        line.find("google/sanitizers") == std::string::npos) {
      kept += line + '\n';
    }
  }
  return kept;
}

class OnFaultyDevice : public OnComponent {
 protected:
  void SetUp() override {
    if (secure_getenv("SHEAF_CUDA_MODULE") == nullptr) GTEST_SKIP() << "it needs the simulator";
    OnComponent::SetUp();
  }
  void TearDown() override {
    sim::reset();
    OnComponent::TearDown();
  }
};

TEST_P(OnFaultyDevice, AFaultFailsTheTaskAndStop) {
  int32_t* words = upload({1, 2, 0});
  sim::fence({{words, 8}});
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  const std::string printed = printed_by([&] { EXPECT_LT(run(sum_of_words(words)), 0); });
  EXPECT_TRUE(says_once(without_sanitizer_remarks(printed), "failed"));
  EXPECT_LT(calls().stop(executor_), 0);
}

TEST_P(OnFaultyDevice, AFaultBeforeTheTriggerFailsTheCollectiveAndDoesNotHangIt) {
  int32_t* words = upload({1, 2, 0});
  ASSERT_EQ(calls().start(executor_, stream_), 0);
  ASSERT_EQ(settled([&] { return calls().status(executor_); }), 0);
  sim::fail_after(0, simErrorIllegalAddress);
  printed_by([&] { EXPECT_EQ(calls().status(executor_), 0); });
  EXPECT_LT(run(sum_of_words(words)), 0);
  EXPECT_LT(calls().stop(executor_), 0);
  driver_->synchronize(stream_);
}

INSTANTIATE_TEST_SUITE_P(, OnFaultyDevice, testing::Values("cuda"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sheaf::test
