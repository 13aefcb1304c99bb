// The one way in which a test polls: with a bound.
#pragma once

#include <chrono>
#include <thread>

namespace sheaf::test {

// Far longer than any sound wait takes, even under a sanitizer on a busy machine.
constexpr std::chrono::seconds kMaxWait{60};

// Gives false if the condition has still not held after that long.
template <class Condition>
[[nodiscard]] bool eventually(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + kMaxWait;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Polls until the status is no longer 1, which for Sheaf and for UCC means in progress.
template <class Poll>
auto settled(Poll poll) {
  decltype(poll()) status{};
  static_cast<void>(eventually([&] { return (status = poll()) != 1; }));
  return status;
}

}  // namespace sheaf::test
