// Runs GoogleTest. With --tap it reports in the Test Anything Protocol, which `make check` counts,
// and runs the tests in a child under a watchdog. After a hang or a crash, a new child goes on with
// the next test. $SHEAF_TEST_TIMEOUT is the seconds that a test may take; with 0, there is no
// child. Of the tests that skip for one reason, such as an absent GPU, only the first is reported.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <sstream>
#include <utility>

#include "tools/info/watchdog.h"

namespace {

using sheaf::tools::Watchdog;

// One process at a time uses this.
struct Progress {
  int planned;
  int finished;
  int reported;
  bool is_in_test;
  int status;
  char started[1 << 17];       // the names of the tests, each after a colon
  char skip_reasons[1 << 13];  // each on a line
};

template <size_t N>
void append(char (&text)[N], const std::string& more) {
  const size_t used = std::strlen(text);
  std::snprintf(text + used, N - used, "%s", more.c_str());
}

class TapPrinter : public testing::EmptyTestEventListener {
 public:
  TapPrinter(Progress& progress, Watchdog& watchdog, std::chrono::seconds limit)
      : progress_(progress), watchdog_(watchdog), limit_(limit) {}

 private:
  static std::string name_of(const testing::TestInfo& test) {
    return std::string(test.test_suite_name()) + "." + test.name();
  }

  void OnTestIterationStart(const testing::UnitTest& all, int) override {
    if (progress_.planned != 0) return;
    progress_.planned = all.test_to_run_count();
    if (progress_.planned == 0) std::cout << "Bail out! No test was selected" << std::endl;
  }

  void OnTestStart(const testing::TestInfo& test) override {
    std::cout << "# starting " << name_of(test) << std::endl;
    append(progress_.started, ":" + name_of(test));
    progress_.is_in_test = true;
    watchdog_.begin(name_of(test), limit_);
  }

  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped()) skip_reason_ = part.message();
    if (!part.failed()) return;
    std::ostringstream text;
    text << part;
    std::istringstream lines(text.str());
    for (std::string line; std::getline(lines, line);) std::cout << "# " << line << std::endl;
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    const bool is_skipped = test.result()->Skipped();
    const std::string reason = " # SKIP " + skip_reason_ + "\n";
    if (!is_skipped || std::strstr(progress_.skip_reasons, reason.c_str()) == nullptr) {
      std::cout << (test.result()->Failed() ? "not ok " : "ok ") << ++progress_.reported << " "
                << name_of(test) << (is_skipped ? reason : "\n") << std::flush;
      if (is_skipped) append(progress_.skip_reasons, reason);
    }
    ++progress_.finished;
    progress_.is_in_test = false;
    watchdog_.begin("after " + name_of(test), limit_);
  }

  Progress& progress_;
  Watchdog& watchdog_;
  const std::chrono::seconds limit_;
  std::string skip_reason_;
};

int run_under_watchdog(Progress* progress) {
  const char* setting = secure_getenv("SHEAF_TEST_TIMEOUT");
  const std::chrono::seconds limit(setting != nullptr ? std::stoi(setting) : 600);
  Watchdog watchdog;
  auto& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new TapPrinter(*progress, watchdog, limit));
  if (limit.count() == 0) return RUN_ALL_TESTS();

  std::string filter = testing::FLAGS_gtest_filter;
  if (filter.find('-') == std::string::npos) filter += "-";
  const auto run_tests = [&] {
    progress->status |= RUN_ALL_TESTS();
    return 0;
  };
  for (;; progress->status = 1) {
    const std::string ending = watchdog.run(run_tests, limit);
    if (ending.empty() && !progress->is_in_test) return progress->status;
    std::cout << "# " << watchdog.step() << ": " << (ending.empty() ? "it called exit" : ending)
              << std::endl;
    if (!std::exchange(progress->is_in_test, false)) return 1;
    std::cout << "not ok " << ++progress->reported << " " << watchdog.step() << std::endl;
    if (++progress->finished == progress->planned) return 1;
    testing::FLAGS_gtest_filter = filter + progress->started;
  }
}

// The plan comes last, and counts any test that never ran, so that the run then fails.
int run_with_tap() {
  const auto progress = sheaf::tools::make_shared_with_children<Progress>();
  const int status = run_under_watchdog(progress.get());
  std::cout << "1.." << progress->reported + progress->planned - progress->finished << std::endl;
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  // A death test starts this program again, with the same arguments and one more.
  const bool is_death_test = std::any_of(argv, argv + argc, [](const std::string& argument) {
    return argument.rfind("--gtest_internal_run_death_test", 0) == 0;
  });
  testing::InitGoogleTest(&argc, argv);
  const bool wants_tap = argc > 1 && std::string(argv[1]) == "--tap";
  return wants_tap && !is_death_test ? run_with_tap() : RUN_ALL_TESTS();
}
