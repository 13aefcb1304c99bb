#include "watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/descriptors.h"
#include "own_files.h"
#include "plugins/report.h"

namespace sheaf::run {
namespace {

using plugins::Ledger;

constexpr int kExecMilliseconds = 200;

// The watcher would become a child of such a command, which might wait for it for ever.
bool adopts_orphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper != 0 || getpid() == 1;
}

void note_error_file(int descriptor, const std::string& file) {
  Ledger* ledger = Ledger::map(descriptor);
  if (ledger == nullptr) fail_to_make(file);
  struct stat status {};
  fstat(STDERR_FILENO, &status);
  ledger->error_device = status.st_dev;
  ledger->error_inode = status.st_ino;
  munmap(ledger, sizeof *ledger);
}

[[noreturn]] void watch(int command, const std::string& file) {
  // It holds no pipe open but that of its message, and outlasts a signal to the command's group.
  dup2(command, STDIN_FILENO);
  close(STDOUT_FILENO);
  syscall(SYS_close_range, 3, ~0U, 0);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE})
    std::signal(signal, SIG_IGN);
  const int descriptor = above_standard(open(file.c_str(), O_RDWR));
  Ledger* ledger = Ledger::map(descriptor);
  pollfd ended{STDIN_FILENO, POLLIN, 0};
  while (poll(&ended, 1, -1) < 0 && errno == EINTR) continue;
  // A daemon that has closed its descriptors holds no lock while it is in exec.
  for (bool is_in_use = true; is_in_use;
       is_in_use = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) continue;
    flock(descriptor, LOCK_UN);
    poll(nullptr, 0, kExecMilliseconds);
  }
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
  if (adopts_orphans()) return;
  const int command = above_standard(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (command < 0) return;  // before Linux 5.3, only the components report
  std::string file = private_folder() / "ledger-XXXXXX";
  // The command inherits this descriptor and its lock, which covers a daemon until it has the
  // mapping.
  const int made = above_standard(mkstemp(file.data()));
  if (made < 0) fail_to_make(file);
  // Its blocks are allocated now, since a write through a mapping to a full disk would be a SIGBUS.
  if ((errno = posix_fallocate(made, 0, sizeof(Ledger))) != 0) fail_to_make(file);
  note_error_file(made, file);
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
