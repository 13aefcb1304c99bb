#include "silence.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "own_files.h"
#include "plugins/report.h"

namespace sheaf::run {
namespace {

[[noreturn]] void watch(int command, const std::string& file) {
  // It holds no pipe open but that of its message, and outlasts a signal to the command's group.
  dup2(command, STDIN_FILENO);
  close(STDOUT_FILENO);
  syscall(SYS_close_range, 3, ~0U, 0);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    std::signal(signal, SIG_IGN);
  pollfd ended{STDIN_FILENO, POLLIN, 0};
  while (poll(&ended, 1, -1) < 0 && errno == EINTR) continue;
  if (unlink(file.c_str()) == 0) {
    plugins::say("no route", "Sheaf ran nothing, or the program ended before it could report");
  }
  _exit(0);
}

}  // namespace

void report_silence() {
  const auto command = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  if (command < 0) return;  // before Linux 5.3, only the components report
  std::string file = private_folder() / "silent-XXXXXX";
  const int made = mkstemp(file.data());
  if (made < 0) fail_to_make(file);
  close(made);
  set_variable(plugins::kSilenceFileVariable, file);
  // A grandchild, since the command must find no child that it did not make.
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (child == 0 && fork() == 0) watch(command, file);
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  close(command);
}

}  // namespace sheaf::run
