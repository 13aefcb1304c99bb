#include "support/place.h"

#include <algorithm>
#include <sstream>

namespace sheaf::test {
namespace {

template <class Predicate>
std::vector<Place> places_where(Predicate predicate) {
  std::vector<Place> chosen;
  for (const Place& place : places()) {
    if (predicate(place)) chosen.push_back(place);
  }
  return chosen;
}

}  // namespace

void PrintTo(const Place& place, std::ostream* out) { *out << place.name; }

std::vector<Place> places() {
  std::vector<Place> known = {
      {"cpu_null", false, SHEAF_CPU, SHEAF_MODE_DIRECT, "", true},
      {"cpu_direct", true, SHEAF_CPU, SHEAF_MODE_DIRECT, "", true},
      {"cpu_thread", true, SHEAF_CPU, SHEAF_MODE_THREAD, "", true},
  };
  // The simulator stands in for CUDA, through SHEAF_CUDA_MODULE.
  for (const std::string vendor : {"cuda", "hip", "sim"}) {
    for (const auto& [suffix, mode] : {std::pair{"_direct", SHEAF_MODE_DIRECT},
                                       {"_thread", SHEAF_MODE_THREAD},
                                       {"_persistent", SHEAF_MODE_PERSISTENT}}) {
      known.push_back({vendor + suffix, true, vendor == "hip" ? SHEAF_HIP : SHEAF_CUDA, mode,
                       vendor, vendor == "sim"});
    }
  }
  const char* setting = secure_getenv("SHEAF_TEST_PLACES");
  std::istringstream prefixes(setting != nullptr ? setting : "cpu,cuda,hip");
  std::vector<Place> chosen;
  for (std::string prefix; std::getline(prefixes, prefix, ',');) {
    std::copy_if(known.begin(), known.end(), std::back_inserter(chosen),
                 [&](const Place& place) { return place.name.rfind(prefix, 0) == 0; });
  }
  return chosen;
}

sheaf_executor_params_t params_for(const Place& place) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = place.backend;
  params.mode = place.mode;
  if (place.backend == SHEAF_CPU) params.workers = 3;
  return params;
}

void OnPlace::SetUp() {
  const Place& place = GetParam();
  char device[256] = "";
  const sheaf_status_t found = sheaf_device_name(place.backend, 0, device, sizeof device);
  // Unsupported is an instruction set that this processor lacks. The simulator is always there.
  if ((found == SHEAF_ERR_NO_DEVICE || found == SHEAF_ERR_UNSUPPORTED) && place.vendor != "sim") {
    GTEST_SKIP() << sheaf_last_error();
  }
  ASSERT_OK(found);
  ASSERT_EQ(place.vendor == "sim", std::string(device) == "Sheaf simulator") << device;

  if (!place.vendor.empty()) {
    driver_ = &load_driver(place.vendor);
    stream_ = driver_->create_stream();
  }
  if (place.has_executor) reopen(params());
}

void OnPersistent::SetUp() {
  OnPlace::SetUp();
  if (IsSkipped() || HasFailure()) return;
  if (!driver_->suits_persistent_kernel(upload({0})))
    GTEST_SKIP() << "this device runs no persistent kernel";
}

void OnGate::SetUp() {
  OnPlace::SetUp();
  if (IsSkipped() || HasFailure()) return;
  if (!driver_->allows_gates(2))
    GTEST_SKIP() << "with lazy loading or few hardware queues, gates are refused";
}

sheaf_executor_params_t OnPlace::params() const {
  sheaf_executor_params_t params = params_for(GetParam());
  if (params.mode == SHEAF_MODE_DIRECT) params.stream = stream_;
  return params;
}

void OnPlace::reopen(const sheaf_executor_params_t& params) {
  must(sheaf_executor_destroy(std::exchange(ex_, nullptr)));
  must(sheaf_executor_create(&params, &ex_));
}

void OnPlace::TearDown() {
  EXPECT_OK(sheaf_mem_free(ex_, block_));
  EXPECT_OK(sheaf_executor_destroy(ex_));
  if (stream_ != nullptr) driver_->destroy_stream(stream_);
  if (is_fenced_) fence({});
}

uint8_t* OnPlace::upload(const Bytes& image, const std::vector<Extent>& buffers) {
  if (image.size() > capacity_) {
    must(sheaf_mem_free(ex_, std::exchange(block_, nullptr)));
    capacity_ = image.size();
    must(sheaf_mem_alloc(ex_, capacity_ + 256, &block_));
    image_ = static_cast<uint8_t*>(block_) + (0 - reinterpret_cast<uintptr_t>(block_)) % 256;
  }
  image_bytes_ = image.size();
  must(sheaf_mem_copy(ex_, image_, image.data(), image_bytes_));
  if (is_fenced_ || !buffers.empty()) fence(buffers);
  return image_;
}

void OnPlace::fence(const std::vector<Extent>& buffers) {
  if (driver_ != nullptr) driver_->fence(image_, buffers);
  is_fenced_ = !buffers.empty();
}

Bytes OnPlace::download() {
  Bytes image(image_bytes_);
  must(sheaf_mem_copy(ex_, image.data(), image_, image_bytes_));
  return image;
}

testing::AssertionResult OnPlace::agrees(const Trial& trial) {
  return gives_image(trial, trial.expected());
}

testing::AssertionResult OnPlace::agrees(const SumTrial& trial) {
  const testing::AssertionResult posted =
      gives(trial.post(ex_, upload(trial.image, trial.buffers())), SHEAF_OK);
  return posted ? trial.matches(download(), trial.expected()) : posted;
}

testing::AssertionResult OnPlace::gives_image(const Trial& trial, const Bytes& wanted) {
  const testing::AssertionResult posted =
      gives(trial.post(ex_, upload(trial.image, trial.buffers())), SHEAF_OK);
  return posted ? trial.matches(download(), wanted) : posted;
}

#define RUN_WHERE(Fixture, condition)                                                           \
  INSTANTIATE_TEST_SUITE_P(                                                                     \
      , Fixture, testing::ValuesIn(places_where([](const Place& place) { return condition; })), \
      testing::PrintToStringParamName());                                                       \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Fixture)

INSTANTIATE_TEST_SUITE_P(, OnPlace, testing::ValuesIn(places()), testing::PrintToStringParamName());
RUN_WHERE(OnExecutor, place.has_executor);
RUN_WHERE(OnHostMemory, place.sees_host_memory);
RUN_WHERE(OnCpu, place.backend == SHEAF_CPU);
RUN_WHERE(OnGpu, place.backend != SHEAF_CPU);
RUN_WHERE(OnGate, place.backend != SHEAF_CPU);
RUN_WHERE(OnGpuStream, place.backend != SHEAF_CPU && place.mode == SHEAF_MODE_DIRECT);
RUN_WHERE(OnQueue, place.mode != SHEAF_MODE_DIRECT);
RUN_WHERE(OnGpuQueue, place.backend != SHEAF_CPU && place.mode != SHEAF_MODE_DIRECT);
RUN_WHERE(OnPersistent, place.mode == SHEAF_MODE_PERSISTENT);

}  // namespace sheaf::test
