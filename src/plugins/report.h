// What every component tells its user: why it stepped aside, and on request what it ran.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace sheaf::plugins {

// Prints a line that names the rank or else the process, and the route. It is one write, so that
// ranks do not mix theirs.
void say(const char* route, const char* text, pid_t process = getpid());

enum class Choice { kAuto, kYes, kNo };
// From the environment. For a bad value the first gives nothing, and the second throws, with a
// message for the user.
std::optional<Choice> find_choice(const char* variable);
Choice read_choice(const char* variable);

// The calls of one process on one route.
struct Counts {
  // Prints them and starts again from zero, so that each call is reported once.
  void report();
  bool is_empty() const { return own_tasks == 0 && passed_tasks == 0; }

  char route[24];
  char stock[16];  // who got the tasks that were passed on
  std::atomic<pid_t> process;
  std::atomic<uint64_t> own_tasks;
  std::atomic<uint64_t> own_bytes;
  std::atomic<uint64_t> passed_tasks;
};

// A file in which processes keep their counts, so that sheaf_run can report for those that end by a
// signal. Each holds a shared lock on it for as long as it lives.
struct Ledger {
  static constexpr const char* kVariable = "SHEAF_RUN_LEDGER";
  static constexpr uint32_t kEntries = 1024;  // the last is shared by all further processes

  // Gives nullptr on failure. The lock lasts as long as the mapping, which a child of fork
  // inherits.
  static Ledger* map(int descriptor);

  // Whether this process's standard error is still the launcher's. A daemon's is not.
  bool has_launchers_error_file() const;

  dev_t error_device;
  ino_t error_inode;
  std::atomic<uint32_t> claims;
  Counts entries[kEntries];
};

// Counts the tasks of one route, if a report was asked for. To count takes no lock, and no
// descriptor.
class Tally {
 public:
  constexpr Tally(const char* route, const char* stock) noexcept : route_(route), stock_(stock) {}

  bool is_kept() const { return is_kept_.load(std::memory_order_acquire); }
  // A library has one tally. A child of fork counts for itself.
  void start();

  void add_own(size_t bytes) {
    if (!is_kept()) return;
    Counts& own = counts();
    own.own_tasks.fetch_add(1, std::memory_order_relaxed);
    own.own_bytes.fetch_add(bytes, std::memory_order_relaxed);
  }
  void add_passed() {
    if (is_kept()) counts().passed_tasks.fetch_add(1, std::memory_order_relaxed);
  }

  // At exit. The first tells that nothing ran too, unless this is a child of fork.
  void report();
  void report_unless_idle();

 private:
  Counts& counts();
  void print(Counts& counts) const;

  const char* route_;
  const char* stock_;
  std::atomic<pid_t> starter_{0};
  std::atomic<bool> is_kept_{false};  // it releases `ledger_`
  Ledger* ledger_ = nullptr;
  std::atomic<Counts*> counts_{nullptr};  // claimed at the first call
  Counts without_ledger_{};
};

}  // namespace sheaf::plugins
