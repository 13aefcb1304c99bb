// An environment variable, set until the end of the scope.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace sheaf::test {

// No other thread reads the environment meanwhile. NOLINTBEGIN(concurrency-mt-unsafe)
class ScopedSetting {
 public:
  ScopedSetting(const char* name, const char* value) : name_(name) {
    if (const char* before = getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace sheaf::test
