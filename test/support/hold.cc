#include "support/hold.h"

#include <sys/mman.h>

#include <atomic>

#include "support/expect.h"

namespace sheaf::test {
namespace {

constexpr size_t kPageBytes = 65536;  // a whole number of pages on any system

// For the rest of the process, since the task may outlast the hold by a moment.
void* trap_page() {
  static void* const page =
      mmap(nullptr, kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return page;
}

std::atomic<bool> may_pass{false};
std::atomic<bool> has_passed{false};

void wait_in_fault(int) {
  if (!eventually([] { return may_pass.load(); })) std::abort();
  mprotect(trap_page(), kPageBytes, PROT_READ | PROT_WRITE);
  has_passed = true;
}

}  // namespace

ExecutorHold::ExecutorHold(sheaf_executor_t* ex, const Driver* driver, void* stream) {
  if (driver != nullptr) {
    stream_hold_.emplace(*driver, stream);
    must(sheaf_executor_wait_stream(ex, stream));
    return;
  }
  may_pass = has_passed = false;
  mprotect(trap_page(), kPageBytes, PROT_NONE);
  struct sigaction action {};
  action.sa_handler = wait_in_fault;
  sigaction(SIGSEGV, &action, &saved_);
  must(sheaf_copy(ex, static_cast<char*>(trap_page()) + 1, trap_page(), 1));
}

ExecutorHold::~ExecutorHold() {
  if (stream_hold_) return;
  open();
  EXPECT_TRUE(eventually([] { return has_passed.load(); }));
  sigaction(SIGSEGV, &saved_, nullptr);
}

void ExecutorHold::open() {
  if (stream_hold_) return stream_hold_->open();
  may_pass = true;
}

}  // namespace sheaf::test
