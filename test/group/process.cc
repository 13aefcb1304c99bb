// Creating a group, and what it means for the rest of a process.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "group/ranks.h"
#include "support/child.h"

namespace sheaf::test {
namespace {

// The descriptors and mappings that lead to any group's memory.
std::vector<std::string> holds_on_memory() {
  std::vector<std::string> holds;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (read_symlink(entry.path(), ignored).native().find("sheaf-group") != std::string::npos)
      holds.push_back(entry.path());
  }
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("sheaf-group") != std::string::npos) holds.push_back(line);
  }
  return holds;
}

void expect_a_right_sum(Rank& rank, size_t count = 1) {
  std::vector<float> values(count, 1);
  EXPECT_OK(sum_in_place(rank.group, values));
  EXPECT_EQ(values, std::vector<float>(count, static_cast<float>(rank.params.ranks)));
}

// `spoil` changes something on rank 1 of 3.
void expect_none_joins(const RankBody& spoil, sheaf_status_t own, sheaf_status_t others,
                       const char* words) {
  in_processes(3, [&](Rank& rank) {
    if (rank.index == 1) spoil(rank);
    EXPECT_ERROR(rank.try_to_join(), rank.index == 1 ? own : others, words);
    EXPECT_EQ(rank.group, nullptr);
    EXPECT_EQ(holds_on_memory(), std::vector<std::string>());
  });
}

TEST(GroupCreation, BadParamsAreRefused) {
  sheaf_group_t* group = nullptr;
  sheaf_group_params_t params{};
  EXPECT_INVALID(sheaf_group_create(nullptr, &group), "params is NULL");
  EXPECT_INVALID(sheaf_group_create(&params, &group), "size is 0");
  params.size = sizeof params;
  for (const unsigned ranks : {0, 1025}) {
    params.ranks = ranks;
    EXPECT_INVALID(sheaf_group_create(&params, &group), "from 1 to 1024");
  }
  params.ranks = 2;
  EXPECT_INVALID(sheaf_group_create(&params, &group), "exchange is NULL");
  params.ranks = 1;
  EXPECT_INVALID(sheaf_group_create(&params, nullptr), "group is NULL");
  EXPECT_INVALID(sheaf_group_barrier(nullptr), "group is NULL");
  EXPECT_OK(sheaf_group_destroy(nullptr));
}

TEST(GroupCreation, ItSucceedsOnAllRanksOrOnNone) {
  expect_none_joins([](Rank& rank) { rank.params.timeout_ms = -1; }, SHEAF_ERR_INVALID_ARG,
                    SHEAF_ERR_PEER, "timeout_ms is -1");
  expect_none_joins([](Rank& rank) { rank.params.rank = 2; }, SHEAF_ERR_INVALID_ARG,
                    SHEAF_ERR_INVALID_ARG, "rank 2 of 3 in the place of rank 1");
  expect_none_joins(
      [](Rank&) {
        const rlimit small{4096, 4096};
        setrlimit(RLIMIT_FSIZE, &small);
        std::signal(SIGXFSZ, SIG_DFL);
      },
      SHEAF_ERR_NO_MEMORY, SHEAF_ERR_PEER, "cannot allocate shared memory");
}

TEST(GroupCreation, AnExchangeMayFailOnOneRank) {
  static int failing;
  for (failing = 1; failing <= 2; ++failing) {
    expect_none_joins(
        [](Rank& rank) {
          rank.params.exchange = [](const void* mine, void* all, size_t bytes, void* context) {
            tools::Board::exchange(mine, all, bytes, context);
            return --failing == 0 ? 5 : 0;
          };
        },
        SHEAF_ERR_IO, SHEAF_ERR_PEER, "exchange returned 5");
  }
}

bool may_mount() {
  return holds_in_a_child([] { return unshare(CLONE_NEWNS) == 0; });
}

// Puts an empty file system there, for this process alone.
void cover(const char* folder) {
  ASSERT_EQ(unshare(CLONE_NEWNS), 0);
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(mount("none", folder, "tmpfs", 0, "size=1m"), 0);
}

// One rank cannot see rank 0's process, as in another container.
TEST(GroupCreation, RanksThatAreApartAreFoundByTrying) {
  if (!may_mount()) GTEST_SKIP() << "it needs a mount namespace";
  const auto first = tools::make_shared_with_children<pid_t>();
  in_processes(3, [&](Rank& rank) {
    if (rank.index == 0) *first = getpid();
    rank.meet();
    if (rank.index == 1) cover(("/proc/" + std::to_string(*first)).c_str());
    EXPECT_ERROR(rank.try_to_join(), SHEAF_ERR_UNSUPPORTED, "cannot reach the memory of rank 0");
  });
}

TEST(GroupProcess, ASmallDevShmDoesNotMatter) {
  if (!may_mount()) GTEST_SKIP() << "it needs a mount namespace";
  in_processes(2, [](Rank& rank) {
    cover("/dev/shm");
    rank.join();
    expect_a_right_sum(rank, 2 << 20);
    EXPECT_TRUE(std::filesystem::is_empty("/dev/shm"));
  });
}

TEST(GroupProcess, KilledJobsLeaveNothing) {
  if (!may_mount()) GTEST_SKIP() << "it needs a mount namespace";
  in_processes(1, [](Rank&) {
    cover("/dev/shm");
    for (int job = 0; job < 20; ++job) {
      const std::vector<int> statuses = statuses_of(2, [](Rank& rank) {
        rank.join();
        std::signal(SIGALRM, [](int) { raise(SIGKILL); });
        ualarm(2000, 0);
        for (std::vector<float> values(100000);;) sum_in_place(rank.group, values);
      });
      EXPECT_EQ(statuses, std::vector<int>(2, SIGKILL));
    }
    EXPECT_TRUE(std::filesystem::is_empty("/dev/shm"));
  });
}

TEST(GroupProcess, ItsMemoryHasNoNameAndIsBounded) {
  in_processes(2, [](Rank& rank) {
    rank.join();
    expect_a_right_sum(rank, 4 << 20);
    const std::vector<std::string> holds = holds_on_memory();
    ASSERT_EQ(holds.size(), 2U);
    EXPECT_NE(holds[1].find("/memfd:"), std::string::npos);
    EXPECT_LE(std::filesystem::file_size(holds[0]), 2U * (2 << 20));
    EXPECT_EQ(std::filesystem::status(holds[0]).permissions(), std::filesystem::perms::none);
    rank.leave();
    EXPECT_EQ(holds_on_memory(), std::vector<std::string>());
  });
}

TEST(GroupProcess, ManyGroupsStayApart) {
  in_processes(2, [](Rank& rank) {
    std::vector<sheaf_group_t*> groups;
    for (int i = 0; i < 20; ++i) groups.push_back(rank.join());
    // Each rank sends in the order that the other does not receive in.
    for (const unsigned root : {0U, 1U}) {
      for (size_t turn = 0; turn < groups.size(); ++turn) {
        const size_t i = rank.index == root ? turn : groups.size() - 1 - turn;
        size_t value = rank.index == root ? i + root : 999;
        EXPECT_OK(sheaf_group_broadcast(groups[i], &value, sizeof value, root));
        EXPECT_EQ(value, i + root);
      }
    }
  });
}

TEST(GroupProcess, AChildOfForkCannotDisturbIt) {
  in_processes(2, [](Rank& rank) {
    rank.join();
    expect_a_right_sum(rank);
    EXPECT_TRUE(holds_in_a_child([&] {
      return gives(sheaf_group_barrier(rank.group), SHEAF_ERR_INVALID_ARG, "before fork") &&
             sheaf_group_destroy(rank.group) == SHEAF_OK;
    }));
    expect_a_right_sum(rank);
  });
}

TEST(GroupProcess, ALivingChildDoesNotHideADeath) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const std::vector<int> statuses = statuses_of(2, [&](Rank& rank) {
    rank.join();
    close(ends[1]);
    if (rank.index == 1) {
      // The child lives until the test closes the pipe.
      if (char byte = 0; fork() == 0) _exit(static_cast<int>(read(ends[0], &byte, 1)));
      raise(SIGKILL);
    }
    EXPECT_ERROR(sheaf_group_barrier(rank.group), SHEAF_ERR_PEER, "rank 1 has died");
  });
  for (const int end : ends) close(end);
  EXPECT_EQ(statuses, (std::vector<int>{0, SIGKILL}));
}

TEST(GroupProcess, ARankWithoutItsDescriptorDoesNotWaitForEver) {
  in_processes(2, [](Rank& rank) {
    rank.join();
    if (rank.index == 0) close(std::stoi(std::filesystem::path(holds_on_memory()[0]).filename()));
    expect_a_right_sum(rank);
    if (rank.index == 1) _exit(0);
    EXPECT_ERROR(sheaf_group_barrier(rank.group), SHEAF_ERR_IO, "descriptor was closed");
  });
}

TEST(GroupProcess, AClosedStandardDescriptorStaysClosed) {
  in_processes(2, [](Rank& rank) {
    close(STDIN_FILENO);
    rank.join();
    EXPECT_LT(fcntl(STDIN_FILENO, F_GETFD), 0);
  });
}

}  // namespace
}  // namespace sheaf::test
