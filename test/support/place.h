// The fixtures that run one test on every back end and mode.
#pragma once

#include <string>
#include <vector>

#include "support/driver.h"
#include "support/expect.h"
#include "support/sum_trial.h"
#include "support/trial.h"

namespace sheaf::test {

struct Place {
  std::string name;
  bool has_executor;
  sheaf_backend_t backend;
  sheaf_mode_t mode;
  std::string vendor;  // of its Driver; empty on the CPU
  bool sees_host_memory;
};

void PrintTo(const Place& place, std::ostream* out);

// Those that $SHEAF_TEST_PLACES names, or by default all but the simulator's.
std::vector<Place> places();

sheaf_executor_params_t params_for(const Place& place);

// Skips its test where the place has no device.
class OnPlace : public testing::TestWithParam<Place> {
 protected:
  void SetUp() override;
  void TearDown() override;

  sheaf_executor_params_t params() const;
  // Replaces the executor. An image that was uploaded stays.
  void reopen(const sheaf_executor_params_t& params);

  // Copies an image to the device, at a multiple of 256 bytes. The next upload replaces it.
  // If its buffers are given, a simulated kernel that touches any other byte faults.
  uint8_t* upload(const Bytes& image, const std::vector<Extent>& buffers = {});
  Bytes download();

  // Runs a trial, and compares it with the oracle.
  testing::AssertionResult agrees(const Trial& trial);
  testing::AssertionResult agrees(const SumTrial& trial);
  testing::AssertionResult gives_image(const Trial& trial, const Bytes& wanted);

  sheaf_executor_t* ex_ = nullptr;
  const Driver* driver_ = nullptr;  // these two only on a GPU
  void* stream_ = nullptr;          // a DIRECT executor's; in other modes, one of the caller's

 private:
  void fence(const std::vector<Extent>& buffers);

  bool is_fenced_ = false;
  void* block_ = nullptr;
  size_t capacity_ = 0;
  uint8_t* image_ = nullptr;
  size_t image_bytes_ = 0;
};

// The same, for the places that have what the name says.
class OnExecutor : public OnPlace {};
class OnHostMemory : public OnPlace {};
class OnCpu : public OnPlace {};
class OnGpu : public OnPlace {};
class OnGpuStream : public OnPlace {};  // SHEAF_MODE_DIRECT
class OnQueue : public OnPlace {};      // any other mode
class OnGpuQueue : public OnPlace {};
// SHEAF_MODE_PERSISTENT, where a persistent kernel gets tasks.
class OnPersistent : public OnPlace {
 protected:
  void SetUp() override;
};
class OnGate : public OnPlace {  // any GPU mode, where two streams can be gated
 protected:
  void SetUp() override;
};

}  // namespace sheaf::test
