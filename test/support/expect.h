// Assertions on statuses, which show the library's message when they fail.
#pragma once

#include <gtest/gtest.h>
#include <sheaf/sheaf.h>

#include <string>

namespace sheaf::test {

// `status` is `wanted`, and the message holds `words`.
inline testing::AssertionResult gives(sheaf_status_t status, sheaf_status_t wanted,
                                      const std::string& words = "") {
  const std::string message = sheaf_last_error();
  if (status == wanted && message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "got '" << sheaf_status_string(status) << "' with \"" << message << "\"; wanted '"
         << sheaf_status_string(wanted) << "' with \"" << words << "\"";
}

}  // namespace sheaf::test

#define ASSERT_OK(call) ASSERT_TRUE(::sheaf::test::gives(call, SHEAF_OK))
#define EXPECT_OK(call) EXPECT_TRUE(::sheaf::test::gives(call, SHEAF_OK))
#define EXPECT_ERROR(call, status, words) EXPECT_TRUE(::sheaf::test::gives(call, status, words))
#define EXPECT_INVALID(call, words) EXPECT_ERROR(call, SHEAF_ERR_INVALID_ARG, words)
