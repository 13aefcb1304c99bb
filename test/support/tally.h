// A chain of tasks on one buffer, whose result shows any task that is lost, repeated or out of
// order.
#pragma once

#include <cstring>

#include "support/trial.h"

namespace sheaf::test {

class Tally {
 public:
  // The tally is `count` words at the start of the image, and its constants follow.
  explicit Tally(size_t count = 16) : count_(count) {}

  Bytes image() const {
    std::vector<uint32_t> words(count_, value_);
    for (const uint32_t constant : kConstants) words.insert(words.end(), count_, constant);
    Bytes bytes(words.size() * sizeof(uint32_t));
    std::memcpy(bytes.data(), words.data(), bytes.size());
    return bytes;
  }

  // Multiplies and adds by turns. After an accepted post, `image` has the result.
  sheaf_status_t post_next(sheaf_executor_t* ex, uint8_t* base) {
    const uint32_t constant = kConstants[steps_ % 3];
    const bool adds = steps_ % 2 == 0;
    const void* srcs[] = {base, base + (steps_ % 3 + 1) * count_ * sizeof(uint32_t)};
    const sheaf_status_t status =
        sheaf_reduce(ex, base, srcs, 2, count_, SHEAF_UINT32, adds ? SHEAF_SUM : SHEAF_PROD, 1);
    if (status != SHEAF_OK) return status;
    value_ = adds ? value_ + constant : value_ * constant;
    ++steps_;
    return status;
  }

 private:
  static constexpr uint32_t kConstants[] = {3, 1000003, 77};

  size_t count_;
  size_t steps_ = 0;
  uint32_t value_ = 1;
};

}  // namespace sheaf::test
