// The queue by itself, where its positions wrap.
#include "executor/bounded_queue.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "support/eventually.h"

namespace sheaf::test {
namespace {

TEST(Queue, HoldsExactlyItsDepthAcrossTheWrap) {
  uint64_t next = UINT64_MAX - 12;
  BoundedQueue queue(5, next);
  for (int lap = 0; lap < 6; ++lap) {
    uint64_t position = 0;
    for (uint64_t i = 0; i < 5; ++i) {
      ASSERT_TRUE(queue.try_claim(&position));
      ASSERT_EQ(position, next + i);
      ASSERT_EQ(queue.peek(position), nullptr);
      queue.publish(position);
      ASSERT_EQ(queue.peek(position), &queue.entry(position));
    }
    ASSERT_FALSE(queue.try_claim(&position));
    queue.set_done(next += 5);
  }
}

TEST(Queue, EightPostersKeepTheirOrderAcrossTheWrap) {
  constexpr size_t kPosters = 8;
  constexpr size_t kEach = 2000;
  constexpr uint64_t kStart = UINT64_MAX - kPosters * kEach / 2;
  BoundedQueue queue(8, kStart);
  std::vector<std::thread> posters;
  for (size_t poster = 0; poster < kPosters; ++poster) {
    posters.emplace_back([&queue, poster] {
      for (size_t serial = 0; serial < kEach; ++serial) {
        uint64_t position = 0;
        EXPECT_TRUE(eventually([&] { return queue.try_claim(&position); }));
        queue.entry(position).tasks = {nullptr, serial * kPosters + poster};
        queue.publish(position);
      }
    });
  }
  std::vector<size_t> seen(kPosters);
  for (uint64_t position = kStart; position != kStart + kPosters * kEach;) {
    ASSERT_TRUE(eventually([&] { return queue.peek(position) != nullptr; }));
    const size_t message = queue.peek(position)->tasks.size();
    EXPECT_EQ(message / kPosters, seen[message % kPosters]++);
    queue.set_done(++position);
  }
  for (std::thread& poster : posters) poster.join();
  EXPECT_EQ(seen, std::vector<size_t>(kPosters, kEach));
}

}  // namespace
}  // namespace sheaf::test
