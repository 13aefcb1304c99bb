#include "ucc/fixture.h"

#include <cstring>

namespace sheaf::test {

void OnComponent::SetUp() {
  const std::string& name = GetParam();
  backend_ = name == "cpu" ? SHEAF_CPU : name == "cuda" ? SHEAF_CUDA : SHEAF_HIP;
  char device[256];
  if (sheaf_device_name(backend_, 0, device, sizeof device) != SHEAF_OK) {
    GTEST_SKIP() << sheaf_last_error();
  }
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = backend_;
  if (backend_ != SHEAF_CPU) {
    const bool is_simulated = std::string(device) == "Sheaf simulator";
    driver_ = &load_driver(is_simulated ? "sim" : sheaf_backend_name(backend_));
    stream_ = driver_->create_stream();
    params.mode = SHEAF_MODE_THREAD;  // its copies wait for no stream that a test holds
  }
  ASSERT_OK(sheaf_executor_create(&params, &copier_));
  ASSERT_OK(sheaf_mem_alloc(copier_, kCapacity + 256, &block_));
  image_ = static_cast<uint8_t*>(block_) + (0 - reinterpret_cast<uintptr_t>(block_)) % 256;

  const ScopedSetting cuda("SHEAF_UCC_CUDA", "yes");
  const ScopedSetting rocm("SHEAF_UCC_ROCM", "yes");
  mock_ucc::reset(mock_ucc::kSinceUcx115);
  ASSERT_EQ(component_.emplace(name).calls().init(nullptr), 0);
  executor_ = create();
}

void OnComponent::TearDown() {
  if (executor_ != nullptr) {
    EXPECT_EQ(calls().destroy(executor_), 0);
    EXPECT_EQ(component_->calls().finalize(), 0);
  }
  if (stream_ != nullptr) driver_->destroy_stream(stream_);
  sheaf_mem_free(copier_, block_);
  sheaf_executor_destroy(copier_);
  EXPECT_EQ(mock_ucc::live_objects, 0);
}

ucc::Executor* OnComponent::create(uint64_t mask, uint64_t task_kinds) const {
  const ucc::ExecutorParams params{mask, component_->at<ucc::EngineType>(36), task_kinds};
  ucc::Executor* executor = nullptr;
  if (calls().create(&params, &executor) != 0) throw std::runtime_error("no executor");
  EXPECT_EQ(executor->type, params.type);
  return executor;
}

ucc::Status OnComponent::run(const ucc::TaskArguments& arguments, ucc::Executor* executor) const {
  if (executor == nullptr) executor = executor_;
  ucc::Task* task = nullptr;
  ucc::TaskArguments fleeting = arguments;
  ucc::Status status = calls().post(executor, &fleeting, &task);
  std::memset(&fleeting, 0xFF, sizeof fleeting);
  if (status != 0) return status;
  EXPECT_EQ(task->executor, executor);
  status = settled([&] { return calls().test(task); });
  EXPECT_EQ(calls().release(task), 0);
  return status;
}

uint8_t* OnComponent::upload(const void* image, size_t bytes) {
  if (bytes > kCapacity) throw std::length_error("the image is too large");
  must(sheaf_mem_copy(copier_, image_, image, bytes));
  image_bytes_ = bytes;
  return image_;
}

Bytes OnComponent::download() const {
  Bytes image(image_bytes_);
  must(sheaf_mem_copy(copier_, image.data(), image_, image.size()));
  return image;
}

int32_t* OnComponent::upload(const std::vector<int32_t>& words) {
  return reinterpret_cast<int32_t*>(upload(words.data(), words.size() * sizeof(int32_t)));
}

std::vector<int32_t> OnComponent::download_words() const {
  std::vector<int32_t> words(image_bytes_ / sizeof(int32_t));
  std::memcpy(words.data(), download().data(), image_bytes_);
  return words;
}

ucc::TaskArguments task_of(ucc::TaskKind kind) {
  ucc::TaskArguments task;
  std::memset(&task, 0x7F, sizeof task);
  task.kind = kind;
  if (kind == ucc::kReduce || kind == ucc::kReduceStrided) task.flags = 0;
  return task;
}

ucc::TaskArguments sum_of_words(int32_t* words) {
  ucc::TaskArguments task = task_of(ucc::kReduceStrided);
  task.strided = {words + 2, words, words + 1, 0, 1, -5, kUccInt32, kUccSum, 1};
  return task;
}

INSTANTIATE_TEST_SUITE_P(, OnComponent, testing::Values("cpu", "cuda", "rocm"),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(, OnGpuComponent, testing::Values("cuda", "rocm"),
                         [](const auto& test) { return test.param; });

}  // namespace sheaf::test
