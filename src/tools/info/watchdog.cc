#include "watchdog.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

namespace sheaf::tools {
namespace {

template <class Deadline>
std::optional<int> await_end(pid_t child, Deadline deadline) {
  for (int status = 0; Watchdog::Clock::now() < deadline();) {
    if (waitpid(child, &status, WNOHANG) == child) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<void> map_shared(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::system_category(), "mmap");
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

void Watchdog::begin(const std::string& step, std::chrono::seconds limit) {
  std::snprintf(state_->step, sizeof state_->step, "%s", step.c_str());
  state_->deadline.store(Clock::now() + limit, std::memory_order_relaxed);
}

std::string Watchdog::run(const std::function<int()>& body, std::chrono::seconds first_limit) {
  begin("starting", first_limit);
  std::signal(SIGCHLD, SIG_DFL);  // were it ignored, the child's status would be lost
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (child == 0) {
    // A group of its own, so that whatever it starts can be ended with it.
    setpgid(0, 0);
    std::signal(SIGTTOU, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::exit(body());  // a hang or crash at exit counts too. NOLINT(concurrency-mt-unsafe)
  }

  const auto status =
      await_end(child, [&] { return state_->deadline.load(std::memory_order_relaxed); });
  if (!status) {
    kill(-child, SIGKILL);
    // A process that is stuck in a driver may never end.
    await_end(child, [until = Clock::now() + std::chrono::seconds(5)] { return until; });
    return "it hung, and was stopped";
  }
  // There is one thread. NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (WIFSIGNALED(*status)) return std::string("it crashed: ") + strsignal(WTERMSIG(*status));
  return *status == 0 ? "" : "it ended with status " + std::to_string(WEXITSTATUS(*status));
}

}  // namespace sheaf::tools
