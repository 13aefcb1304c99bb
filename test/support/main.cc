// Runs GoogleTest. With --tap it reports in the Test Anything Protocol, which `make check` counts.
#include <gtest/gtest.h>

#include <iostream>
#include <sstream>

namespace {

class TapPrinter : public testing::EmptyTestEventListener {
  void OnTestIterationStart(const testing::UnitTest& all, int) override {
    if (all.test_to_run_count() == 0) std::cout << "Bail out! No test was selected\n";
    std::cout << "1.." << all.test_to_run_count() << std::endl;
  }

  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped()) skip_reason_ = part.message();
    if (!part.failed()) return;
    std::ostringstream text;
    text << part;
    std::istringstream lines(text.str());
    for (std::string line; std::getline(lines, line);) std::cout << "# " << line << "\n";
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    std::cout << (test.result()->Failed() ? "not ok " : "ok ") << ++number_ << " "
              << test.test_suite_name() << "." << test.name();
    if (test.result()->Skipped()) std::cout << " # SKIP " << skip_reason_;
    std::cout << std::endl;
  }

  int number_ = 0;
  std::string skip_reason_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1 && std::string(argv[1]) == "--tap") {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new TapPrinter);
  }
  return RUN_ALL_TESTS();
}
