// A test that drives one component through its tables, with an executor that is not yet started.
#pragma once

#include <optional>

#include "support/driver.h"
#include "support/trial.h"
#include "ucc/loaded.h"

namespace sheaf::test {

constexpr ucc::Type kUccInt32 = 16;
constexpr ucc::Operator kUccSum = 0;

// The parameter is cpu, cuda or rocm.
class OnComponent : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  const ucc::ExecutorCalls& calls() const { return component_->calls().executor; }
  ucc::Executor* create(uint64_t mask = 1, uint64_t task_kinds = 0) const;
  // Posts, tests until the end, and releases.
  ucc::Status run(const ucc::TaskArguments& arguments, ucc::Executor* executor = nullptr) const;

  uint8_t* upload(const void* image, size_t bytes);
  Bytes download() const;
  int32_t* upload(const std::vector<int32_t>& words);
  std::vector<int32_t> download_words() const;

  std::optional<Loaded> component_;
  ucc::Executor* executor_ = nullptr;
  sheaf_backend_t backend_ = SHEAF_CPU;
  const Driver* driver_ = nullptr;  // these two only on a GPU
  void* stream_ = nullptr;

 private:
  static constexpr size_t kCapacity = 8 << 20;

  sheaf_executor_t* copier_ = nullptr;
  void* block_ = nullptr;
  uint8_t* image_ = nullptr;
  size_t image_bytes_ = 0;
};

class OnGpuComponent : public OnComponent {};

// Every field that the kind does not use holds rubbish, as on a caller's stack.
ucc::TaskArguments task_of(ucc::TaskKind kind);
// words[2] = words[0] + words[1]
ucc::TaskArguments sum_of_words(int32_t* words);

}  // namespace sheaf::test
