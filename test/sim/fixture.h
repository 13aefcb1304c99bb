// A test on the simulator, which must leave no resource behind.
#pragma once

#include "sim/device.h"
#include "support/expect.h"

namespace sheaf::test {

class Simulator : public testing::Test {
 protected:
  void TearDown() override {
    sheaf_executor_destroy(ex_);
    simStreamSynchronize(nullptr);
    sim::reset();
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

}  // namespace sheaf::test
