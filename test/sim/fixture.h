// A test on the simulator, which must leave no resource behind.
#pragma once

#include "sim/device.h"
#include "sim/platform.h"
#include "support/expect.h"

namespace sheaf::test {

class Simulator : public testing::Test {
 protected:
  // So that the count of a call's runtime calls does not depend on the tests before it.
  void SetUp() override { simSetDevice(0); }

  void TearDown() override {
    sheaf_executor_destroy(ex_);
    simStreamSynchronize(nullptr);
    sim::reset();
    sim::set_platform({});
    EXPECT_EQ(sim::live_resources(), 0);
  }

  sheaf_status_t create(sheaf_mode_t mode = SHEAF_MODE_DIRECT, unsigned depth = 0, int device = 0) {
    sheaf_executor_params_t params{};
    params.size = sizeof params;
    params.backend = SHEAF_CUDA;
    params.mode = mode;
    params.queue_depth = depth;
    params.device = device;
    return sheaf_executor_create(&params, &ex_);
  }

  sheaf_executor_t* ex_ = nullptr;
};

// Its parameter is the lanes of a warp.
class OnWarps : public Simulator, public testing::WithParamInterface<unsigned> {
 protected:
  void SetUp() override {
    Simulator::SetUp();
    sim::set_platform({GetParam() == 64});
  }
};

}  // namespace sheaf::test
