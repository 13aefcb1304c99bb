#include "device.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

namespace sheaf::tools {

Device::Device(sheaf_backend_t backend, int ordinal, sheaf_mode_t mode) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = backend;
  params.device = ordinal;
  params.mode = mode;
  sheaf_executor_t* ex = nullptr;
  must(sheaf_executor_create(&params, &ex));
  ex_.reset(ex, sheaf_executor_destroy);
}

uint8_t* Device::reserve(Buffer* buffer, size_t bytes) {
  if (bytes > buffer->bytes) {
    void* memory = nullptr;
    must(sheaf_mem_alloc(ex_.get(), bytes, &memory));
    const auto release = [ex = ex_](uint8_t* block) { sheaf_mem_free(ex.get(), block); };
    *buffer = {{static_cast<uint8_t*>(memory), release}, bytes};
  }
  return buffer->memory.get();
}

void Device::run(const Case& test, uint8_t* output) {
  uint8_t* device_input = reserve(&input_, test.input->size());
  uint8_t* device_output = reserve(&output_, test.output_bytes);
  if (uploaded_ != test.input.get()) {
    must(sheaf_mem_copy(ex_.get(), device_input, test.input->data(), test.input->size()));
    uploaded_ = test.input.get();
  }
  std::memset(output, 0x5A, test.output_bytes);
  must(sheaf_mem_copy(ex_.get(), device_output, output, test.output_bytes));
  must(test.post(ex_.get(), device_input, device_output));
  must(sheaf_mem_copy(ex_.get(), output, device_output, test.output_bytes));
}

double Device::min_seconds(int turns, const std::function<sheaf_status_t()>& post) const {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int turn = 0; turn < turns; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    must(post());
    must(sheaf_sync(ex_.get()));
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

// All three move the same bytes over the same block, which is as large as time and memory allow.
std::string Device::measure_bandwidth() {
  constexpr size_t kMaxBytes = 42 << 24;
  constexpr double kLongEnough = 0.02;
  const Bytes pattern(42 << 15, 0x3F);
  sheaf_code_t* code = nullptr;
  must(sheaf_code_create(10, 4, SHEAF_MATRIX_ISAL_CAUCHY, &code));
  const std::shared_ptr<sheaf_code_t> owner(code, sheaf_code_destroy);

  Buffer buffer;
  uint8_t* block = nullptr;
  sheaf_executor_t* ex = ex_.get();
  const auto copy = [&] {
    return sheaf_mem_copy(ex, block + buffer.bytes / 2, block, buffer.bytes / 2);
  };
  const auto sum = [&] {
    const size_t third = buffer.bytes / 3;
    return sheaf_reduce_strided(ex, block + 2 * third, block, block + third, 1, 0, third / 4,
                                SHEAF_FLOAT32, SHEAF_SUM, 1);
  };
  const auto encode = [&] {
    const sheaf_stripes_t stripe{block, buffer.bytes / 14, buffer.bytes / 14, 1, 0};
    return sheaf_encode_strided(ex, code, &stripe);
  };
  for (size_t bytes = pattern.size(); bytes <= kMaxBytes; bytes *= 2) {
    try {
      block = reserve(&buffer, bytes);
    } catch (const std::runtime_error&) {
      if (block == nullptr) throw;
      break;  // others may be using the device's memory
    }
    must(sheaf_mem_copy(ex, block, pattern.data(), pattern.size()));
    for (size_t filled = pattern.size(); filled < bytes; filled *= 2)
      must(sheaf_mem_copy(ex, block + filled, block, filled));
    if (min_seconds(2, sum) > kLongEnough) break;
  }

  const double copying = min_seconds(5, copy);
  const double summing = min_seconds(5, sum);
  const double encoding = min_seconds(5, encode);
  const double gigabytes = static_cast<double>(buffer.bytes) / 1e9;
  char text[200];
  std::snprintf(text, sizeof text,
                "over %zu MiB, a copy moves %.1f GB/s, a float32 sum %.1f (%.0f%%), and a 10+4 "
                "encode %.1f (%.0f%%)",
                buffer.bytes >> 20, gigabytes / copying, gigabytes / summing,
                100 * copying / summing, gigabytes / encoding, 100 * copying / encoding);
  return text;
}

}  // namespace sheaf::tools
