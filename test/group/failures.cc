// Ranks that differ, refuse, leave or die.
#include <sys/mman.h>

#include <csignal>

#include "group/ranks.h"

namespace sheaf::test {
namespace {

struct Call {
  sheaf_status_t make(sheaf_group_t* group) const {
    std::vector<float> src(count, 1), dst(count);
    if (is_barrier) return sheaf_group_barrier(group);
    return sheaf_group_allreduce(group, dst.data(), src.data(), count, dtype, op, alpha);
  }

  size_t count;
  sheaf_dtype_t dtype = SHEAF_FLOAT32;
  sheaf_op_t op = SHEAF_SUM;
  double alpha = 1;
  bool is_barrier = false;
};

TEST(GroupFailure, EveryRankNamesADifference) {
  for (const size_t count : {1, 50000}) {
    const std::pair<std::string, Call> differences[] = {
        {"has count 0", {0}},
        {"has count 70000", {70000}},
        {"has dtype int32", {count, SHEAF_INT32}},
        {"has op max", {count, SHEAF_FLOAT32, SHEAF_MAX}},
        {"has alpha 0.5", {count, SHEAF_FLOAT32, SHEAF_SUM, 0.5}},
        {"called barrier", {count, SHEAF_FLOAT32, SHEAF_SUM, 1, true}}};
    for (const auto& difference : differences) {
      in_threads(3, [&](Rank& rank) {
        const Call call = rank.index == 1 ? difference.second : Call{count};
        EXPECT_INVALID(call.make(rank.join()), "rank 1 " + difference.first);
        EXPECT_INVALID(sheaf_group_barrier(rank.group), "rank 1 " + difference.first);
      });
    }
  }
}

TEST(GroupFailure, RootsAndCountsMustAgree) {
  in_threads(2, [](Rank& rank) {
    float value = 1;
    EXPECT_INVALID(
        sheaf_group_reduce(rank.join(), &value, &value, 1, SHEAF_FLOAT32, SHEAF_SUM, 1, rank.index),
        "rank 1 has root 1");
    EXPECT_EQ(value, 1);
  });
  in_threads(2, [](Rank& rank) {
    float values[3] = {};
    const size_t counts[] = {1 + rank.index, 2 - rank.index};
    EXPECT_INVALID(sheaf_group_reduce_scatter(rank.join(), values, values, counts, SHEAF_FLOAT32,
                                              SHEAF_SUM, 1),
                   "has counts that");
  });
}

TEST(GroupFailure, ADifferenceThatNoRankMetFailsTheNextCall) {
  in_threads(3, [](Rank& rank) {
    char byte = 0;
    EXPECT_OK(sheaf_group_broadcast(rank.join(), &byte, 1, rank.index));
    rank.meet();
    EXPECT_INVALID(sheaf_group_barrier(rank.group), "differed in an earlier call");
  });
}

// Neither needs the other's data, but the long one needs its slots back.
TEST(GroupFailure, ASenderDoesNotWaitForARankThatWentAnotherWay) {
  in_threads(2, [](Rank& rank) {
    std::vector<char> buffer(rank.index == 0 ? 4 << 20 : 1);
    const sheaf_status_t status =
        sheaf_group_broadcast(rank.join(), buffer.data(), buffer.size(), rank.index);
    if (rank.index == 0) {
      EXPECT_INVALID(status, "rank 1 has bytes 1");
    }
    rank.meet();
  });
}

TEST(GroupFailure, ARefusalIsToldToTheOthers) {
  using Mistake = std::function<sheaf_status_t(sheaf_group_t*, char*)>;
  const auto sum = [](int dst, int src, size_t count) -> Mistake {
    return [=](sheaf_group_t* group, char* at) {
      return sheaf_group_allreduce(group, dst < 0 ? nullptr : at + dst, at + src, count,
                                   SHEAF_FLOAT32, SHEAF_SUM, 1);
    };
  };
  const auto scatter = [](const std::vector<size_t>& counts) -> Mistake {
    return [=](sheaf_group_t* group, char* at) {
      return sheaf_group_reduce_scatter(group, at + 1, at, counts.empty() ? nullptr : counts.data(),
                                        SHEAF_UINT8, SHEAF_SUM, 1);
    };
  };
  const std::pair<std::string, Mistake> mistakes[] = {
      {"dst is NULL", sum(-1, 0, 1)},
      {"aligned to 4", sum(16, 1, 1)},
      {"overlaps src", sum(4, 0, 2)},
      {"overflow", sum(0, 0, SIZE_MAX / 2)},
      {"counts is NULL", scatter({})},
      {"the start of src", scatter({2, 2, 2})},
      {"overflow", scatter({1, 1, SIZE_MAX})},
      {"root is 3",
       [](sheaf_group_t* group, char* at) { return sheaf_group_broadcast(group, at, 1, 3); }},
      {"piece of dst",
       [](sheaf_group_t* group, char* at) { return sheaf_group_allgather(group, at, at, 4); }}};
  for (const auto& mistake : mistakes) {
    in_threads(3, [&](Rank& rank) {
      alignas(16) char buffer[32] = {};
      const bool errs = rank.index == 2;
      const sheaf_status_t wanted = errs ? SHEAF_ERR_INVALID_ARG : SHEAF_ERR_PEER;
      EXPECT_ERROR(errs ? mistake.second(rank.join(), buffer) : Call{1}.make(rank.join()), wanted,
                   mistake.first);
      EXPECT_ERROR(sheaf_group_barrier(rank.group), wanted,
                   errs ? mistake.first : "rank 2 refused its own call");
    });
  }
}

TEST(GroupFailure, ALaterFailureSparesAnEarlierCall) {
  in_threads(2, [](Rank& rank) {
    rank.join();
    if (rank.index == 1) rank.meet();
    unsigned value = 7 + rank.index;
    EXPECT_OK(sheaf_group_broadcast(rank.group, &value, sizeof value, 0));
    EXPECT_EQ(value, 7U);
    EXPECT_ERROR(sheaf_group_broadcast(rank.group, &value, sizeof value, rank.index == 0 ? 9 : 1),
                 rank.index == 0 ? SHEAF_ERR_INVALID_ARG : SHEAF_ERR_PEER, "root is 9");
    if (rank.index == 0) rank.meet();
  });
}

// Rank 0 never comes, so rank 1 has to look past it.
TEST(GroupFailure, ARankThatLeavesIsNamed) {
  in_threads(3, [](Rank& rank) {
    rank.join();
    if (rank.index == 2) rank.leave();
    if (rank.index == 1) {
      EXPECT_ERROR(sheaf_group_barrier(rank.group), SHEAF_ERR_PEER,
                   "rank 2 has destroyed its group");
    }
    rank.meet();
  });
}

TEST(GroupFailure, ATimeoutIsForGood) {
  in_threads(2, [](Rank& rank) {
    rank.params.timeout_ms = 20;
    rank.join();
    if (rank.index == 1) rank.meet();
    for (int call = 0; call < 2; ++call) {
      EXPECT_ERROR(sheaf_group_barrier(rank.group),
                   rank.index == 0 ? SHEAF_ERR_TIMEOUT : SHEAF_ERR_PEER,
                   "rank 1 did not come within 20 ms");
    }
    if (rank.index == 0) rank.meet();
  });
}

// Each of the call's hundreds of steps keeps rank 0 waiting for far less than its limit.
TEST(GroupFailure, ATimeoutCoversAllOfACallsWaits) {
  in_threads(2, [](Rank& rank) {
    sheaf_op_params_t params{};
    params.size = sizeof params;
    params.name = "slow on rank 1";
    params.element_size = params.element_alignment = 1;
    params.context = &rank;
    params.combine = [](void*, const void*, size_t, void* context) {
      if (static_cast<Rank*>(context)->index == 1) usleep(2000);
    };
    sheaf_op_t op{};
    must(sheaf_op_register(&params, &op));
    rank.params.timeout_ms = rank.index == 0 ? 200 : 0;
    std::vector<char> buffer(32 << 20);
    EXPECT_ERROR(sheaf_group_allreduce(rank.join(), buffer.data(), buffer.data(), buffer.size(),
                                       static_cast<sheaf_dtype_t>(SHEAF_CUSTOM), op, 1),
                 rank.index == 0 ? SHEAF_ERR_TIMEOUT : SHEAF_ERR_PEER, "within 200 ms");
    must(sheaf_op_release(op));
  });
}

TEST(GroupFailure, AWaitMakesProgressAndRefusesASecondCall) {
  static Rank* waiter;
  static std::atomic<int> calls;
  calls = 0;
  in_threads(2, [](Rank& rank) {
    if (rank.index == 0) {
      waiter = &rank;
      rank.params.progress = [](void*) {
        if (waiter->group == nullptr) return;
        EXPECT_ERROR(sheaf_group_barrier(waiter->group), SHEAF_ERR_BUSY, "one at a time");
        ++calls;
      };
    }
    rank.join();
    EXPECT_TRUE(rank.index == 0 || eventually([] { return calls >= 3; }));
    EXPECT_OK(sheaf_group_barrier(rank.group));
  });
}

// The victim dies where it first touches one page of a buffer. Going through the pages of both
// buffers, it dies in every copy and fold of the call.
TEST(GroupFailure, ADeathAtAnyPointOfACallIsNamed) {
  constexpr size_t kPage = 64 << 10;  // a whole number of pages on any system
  constexpr size_t kBytes = 3 * kPage;
  for (const unsigned ranks : {2, 3}) {
    for (size_t part = 0; part < 2 * kBytes / 4096; part += 5) {
      const unsigned victim = part % ranks;
      const std::vector<int> statuses = statuses_of(ranks, [&](Rank& rank) {
        auto* src = static_cast<char*>(
            mmap(nullptr, 2 * kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        rank.join();
        if (rank.index == victim) {
          const size_t page = getpagesize();
          std::signal(SIGSEGV, [](int) { raise(SIGKILL); });
          mprotect(src + part * 4096 / page * page, page, PROT_NONE);
        }
        sheaf_status_t status =
            sheaf_group_allreduce(rank.group, src + kBytes, src, kBytes, SHEAF_UINT8, SHEAF_SUM, 1);
        if (status == SHEAF_OK) status = sheaf_group_barrier(rank.group);
        EXPECT_ERROR(status, SHEAF_ERR_PEER, "rank " + std::to_string(victim) + " has died");
      });
      for (unsigned rank = 0; rank < ranks; ++rank)
        ASSERT_EQ(statuses[rank], rank == victim ? SIGKILL : 0) << part;
    }
  }
}

}  // namespace
}  // namespace sheaf::test
