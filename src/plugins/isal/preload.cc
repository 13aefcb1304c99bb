// When the drop-in looks for copies of ISA-L: as the program starts, and whenever it asks a library
// for a symbol, as it does of each plug-in. At both times the loader may be used, as in no call of
// ISA-L's.
//
// The drop-in defines none of ISA-L's names, so every symbol binds as it would without it.
#include <cerrno>
#include <cstring>

#include "plugins/isal/library.h"
#include "plugins/isal/loader.h"
#include "plugins/isal/setup_lock.h"
#include "plugins/isal/takeover.h"

namespace sheaf::isal {
namespace {

std::atomic<bool> has_started{false};

void start_tally() {
  if (plugins::find_choice("SHEAF_REPORT") == plugins::Choice::kYes) tally.start();
}

// The first finds a copy in the program itself. The second finds the library behind a program that
// has taken a function's address, and so holds a stub of that name.
void examine_global_scope() {
  take_over(RTLD_DEFAULT);
  take_over(RTLD_NEXT);
}

[[gnu::constructor]] void start() {
  const int error = errno;
  SetupLock::hold_across_fork();
  start_tally();
  examine_global_scope();
  dlerror();  // NOLINT(concurrency-mt-unsafe): the program must not find a failure of ours
  has_started = true;
  errno = error;
}

[[gnu::destructor]] void report() { tally.report_unless_idle(); }

bool is_allocator(const char* name) {
  for (const char* known : {"malloc", "calloc", "realloc", "free"}) {
    if (std::strcmp(name, known) == 0) return true;
  }
  return false;
}

// To look allocates memory. Allocators and sanitizers ask for symbols at moments when that is not
// safe: early on, or of the global scope. They never ask for one of ISA-L's names.
[[gnu::noinline]] void examine(void* handle, const char* name) {
  const bool is_global = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  if (is_global && !has_started) return;
  if (is_global || !has_started ? !is_served(name) : is_allocator(name)) return;
  const int error = errno;
  if (!has_started) start_tally();  // another library's constructor may come before ours
  is_global ? examine_global_scope() : take_over(handle);
  errno = error;
}

}  // namespace
}  // namespace sheaf::isal

SHEAF_API void* dlsym(void* handle, const char* name) noexcept {
  sheaf::isal::examine(handle, name);
  // This must be a jump, since the answer depends on who is calling. The build optimises this file.
  return sheaf::isal::real_dlsym()(handle, name);
}
