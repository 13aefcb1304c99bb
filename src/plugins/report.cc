// The drop-in for ISA-L compiles this too, so it uses nothing of the C++ runtime.
#include "plugins/report.h"

#include <fcntl.h>
#include <pthread.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace sheaf::plugins {

void say(const char* route, const char* text, pid_t process) {
  char who[32];
  std::snprintf(who, sizeof who, "process %d", process);
  for (const char* variable : {"SLURM_PROCID", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"}) {
    if (const char* rank = secure_getenv(variable)) std::snprintf(who, sizeof who, "rank %s", rank);
  }
  std::fprintf(stderr, "sheaf: %s: %s: %s\n", who, route, text);
}

std::optional<Choice> find_choice(const char* variable) {
  const char* given = secure_getenv(variable);
  if (given == nullptr || *given == '\0' || strcasecmp(given, "auto") == 0) return Choice::kAuto;
  if (strcasecmp(given, "yes") == 0) return Choice::kYes;
  if (strcasecmp(given, "no") == 0) return Choice::kNo;
  return std::nullopt;
}

void Counts::report() {
  const uint64_t own = own_tasks.exchange(0);
  const uint64_t bytes = own_bytes.exchange(0);
  const uint64_t passed = passed_tasks.exchange(0);
  char ran[64] = "nothing";
  char share[48] = "";
  if (own != 0) {
    std::snprintf(ran, sizeof ran, "%" PRIu64 " tasks of %" PRIu64 " bytes", own, bytes);
    // Rounded down, so that 100% means all.
    const auto permille = static_cast<unsigned>(1000 * own / (own + passed));
    std::snprintf(share, sizeof share, ", so it served %u.%u%% of the calls", permille / 10,
                  permille % 10);
  }
  char text[200];
  std::snprintf(text, sizeof text, "Sheaf ran %s, and passed %" PRIu64 " to %s%s", ran, passed,
                stock, share);
  say(route, text, process);
}

Ledger* Ledger::map(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(Ledger) ||
      flock(descriptor, LOCK_SH) != 0)
    return nullptr;
  void* memory = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return memory != MAP_FAILED ? static_cast<Ledger*>(memory) : nullptr;
}

bool Ledger::has_launchers_error_file() const {
  struct stat status {};
  return fstat(STDERR_FILENO, &status) == 0 && status.st_dev == error_device &&
         status.st_ino == error_inode;
}

void Tally::start() {
  static Tally* started = nullptr;
  if (pid_t none = 0; !starter_.compare_exchange_strong(none, getpid())) return;
  started = this;
  pthread_atfork(nullptr, nullptr, [] {
    started->counts_ = nullptr;
    started->without_ledger_.own_tasks = started->without_ledger_.own_bytes = 0;
    started->without_ledger_.passed_tasks = 0;
  });
  const char* path = secure_getenv(Ledger::kVariable);
  if (const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1; file >= 0) {
    ledger_ = Ledger::map(file);
    close(file);
  }
  is_kept_.store(true, std::memory_order_release);
}

// Of two threads that claim an entry at once, one leaves its own empty.
Counts& Tally::counts() {
  Counts* known = counts_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  Counts* claimed = ledger_ != nullptr
                        ? &ledger_->entries[std::min(ledger_->claims++, Ledger::kEntries - 1)]
                        : &without_ledger_;
  if (claimed->process.exchange(getpid()) == 0) {
    std::strncpy(claimed->route, route_, sizeof claimed->route - 1);
    std::strncpy(claimed->stock, stock_, sizeof claimed->stock - 1);
  }
  return counts_.compare_exchange_strong(known, claimed) ? *claimed : *known;
}

// Otherwise sheaf_run's watcher prints them.
void Tally::print(Counts& counts) const {
  if (ledger_ == nullptr || ledger_->has_launchers_error_file()) counts.report();
}

void Tally::report() {
  if (is_kept() && starter_ == getpid()) return print(counts());
  report_unless_idle();
}

void Tally::report_unless_idle() {
  Counts* own = counts_;
  if (own != nullptr && !own->is_empty()) print(*own);
}

}  // namespace sheaf::plugins
