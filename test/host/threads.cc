// The executor's threads, as the system sees them.
#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "config.h"
#include "support/expect.h"

namespace sheaf::test {
namespace {

// A field of /proc's status, for each of the library's threads.
std::vector<std::string> of_each_thread(const std::string& field) {
  std::vector<std::string> values;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string word;
    if (!(status >> word >> word) || word.rfind("sheaf-", 0) != 0) continue;
    while (status >> word && word != field) continue;
    if (status >> word) values.push_back(word);
  }
  return values;
}

// Returns only when it is so: a thread takes a moment to start, to sleep and to go.
void await_states(const std::vector<std::string>& wanted) {
  EXPECT_TRUE(eventually([&] { return of_each_thread("State:") == wanted; }));
}

sheaf_status_t create(unsigned workers, sheaf_executor_t** ex) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.mode = SHEAF_MODE_THREAD;
  params.workers = workers;
  return sheaf_executor_create(&params, ex);
}

TEST(Threads, SleepWhenIdleAndTakeNoSignals) {
  sheaf_executor_t* ex = nullptr;
  ASSERT_OK(create(3, &ex));
  await_states({"S", "S", "S"});
  for (const std::string& mask : of_each_thread("SigBlk:")) {
    const auto blocks = [&](int signal) {
      return (std::stoull(mask, nullptr, 16) >> (signal - 1) & 1) != 0;
    };
    EXPECT_TRUE(blocks(SIGINT) && blocks(SIGALRM) && !blocks(SIGSEGV)) << mask;
  }
  EXPECT_OK(sheaf_executor_destroy(ex));
  await_states({});
}

#if !SHEAF_SANITIZED  // a sanitizer needs address space without limit
TEST(Threads, OneThatCannotStartIsAnErrorAndLeavesNone) {
  pthread_attr_t normal;
  pthread_attr_t huge;
  pthread_getattr_default_np(&normal);
  pthread_attr_init(&huge);
  pthread_attr_setstacksize(&huge, size_t{1} << 30);
  pthread_setattr_default_np(&huge);
  rlimit saved{};
  getrlimit(RLIMIT_AS, &saved);

  // Room for two stacks, so that two workers start and the next thread does not.
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit tight{pages * getpagesize() + (size_t{5} << 29), saved.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  sheaf_executor_t* ex = nullptr;
  EXPECT_ERROR(create(8, &ex), SHEAF_ERR_NO_MEMORY, "sheaf-worker could not start");
  EXPECT_ERROR(create(3, &ex), SHEAF_ERR_NO_MEMORY, "sheaf-executor could not start");
  setrlimit(RLIMIT_AS, &saved);
  pthread_setattr_default_np(&normal);
  pthread_attr_destroy(&normal);
  pthread_attr_destroy(&huge);

  EXPECT_EQ(ex, nullptr);
  await_states({});
}
#endif

}  // namespace
}  // namespace sheaf::test
