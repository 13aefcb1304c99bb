#include "watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "own_files.h"
#include "plugins/report.h"

namespace sheaf::run {
namespace {

using plugins::Ledger;

[[noreturn]] void watch(int command, const std::string& file) {
  // It holds no pipe open but that of its message, and outlasts a signal to the command's group.
  dup2(command, STDIN_FILENO);
  close(STDOUT_FILENO);
  syscall(SYS_close_range, 3, ~0U, 0);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE})
    std::signal(signal, SIG_IGN);
  const int descriptor = open(file.c_str(), O_RDWR);
  Ledger* ledger = Ledger::map(descriptor);
  pollfd ended{STDIN_FILENO, POLLIN, 0};
  while (poll(&ended, 1, -1) < 0 && errno == EINTR) continue;
  while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) continue;
  unlink(file.c_str());
  if (ledger == nullptr) _exit(1);
  if (ledger->claims == 0) plugins::say("no route", "Sheaf ran nothing");
  for (plugins::Counts& counts : ledger->entries) {
    if (!counts.is_empty()) counts.report();
  }
  _exit(0);
}

}  // namespace

void start_watcher() {
  if (is_set(Ledger::kVariable) && is_file(variable(Ledger::kVariable))) return;  // one is watching
  const auto command = static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0));
  if (command < 0) return;  // before Linux 5.3, only the components report
  std::string file = private_folder() / "ledger-XXXXXX";
  // The command inherits this descriptor and its lock, which covers a daemon until it has the
  // mapping.
  const int made = mkstemp(file.data());
  if (made < 0) fail_to_make(file);
  // Its blocks are allocated now, since a write through a mapping to a full disk would be a SIGBUS.
  if ((errno = posix_fallocate(made, 0, sizeof(Ledger))) != 0 || flock(made, LOCK_SH) != 0)
    fail_to_make(file);
  set_variable(Ledger::kVariable, file);
  // A grandchild, since the command must find no child that it did not make.
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (child == 0 && fork() == 0) watch(command, file);
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  close(command);
}

}  // namespace sheaf::run
