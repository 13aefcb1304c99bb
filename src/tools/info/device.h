// An executor and its memory, for the self-test. Any failure throws Sheaf's message.
#pragma once

#include <stdexcept>

#include "cases.h"

namespace sheaf::tools {

inline void must(sheaf_status_t status) {
  if (status != SHEAF_OK) throw std::runtime_error(sheaf_last_error());
}

class Device {
 public:
  Device(sheaf_backend_t backend, int ordinal, sheaf_mode_t mode);

  // Leaves the case's output in host memory.
  void run(const Case& test, uint8_t* output);
  // Times a large sum and an encode against a copy, and says how they did.
  std::string measure_bandwidth();

 private:
  struct Buffer {
    std::shared_ptr<uint8_t> memory;
    size_t bytes = 0;
  };

  uint8_t* reserve(Buffer* buffer, size_t bytes);
  double min_seconds(int turns, const std::function<sheaf_status_t()>& post) const;

  std::shared_ptr<sheaf_executor_t> ex_;
  Buffer input_;
  Buffer output_;
  const Bytes* uploaded_ = nullptr;
};

}  // namespace sheaf::tools
