// Assertions on statuses, which show the library's message when they fail.
#pragma once

#include <gtest/gtest.h>
#include <sheaf/sheaf.h>

#include <stdexcept>
#include <string>

#include "support/eventually.h"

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

// For a step that a test cannot go on without.
inline void must(sheaf_status_t status) {
  if (status != SHEAF_OK) throw std::runtime_error(sheaf_last_error());
}

inline sheaf_counters_t counters_of(const sheaf_executor_t* ex) {
  sheaf_counters_t counters{};
  counters.size = sizeof counters;
  must(sheaf_executor_counters(ex, &counters));
  return counters;
}

inline sheaf_ticket_t mark(sheaf_executor_t* ex) {
  sheaf_ticket_t ticket = 0;
  must(sheaf_mark(ex, &ticket));
  return ticket;
}

}  // namespace sheaf::test

#define ASSERT_OK(call) ASSERT_TRUE(::sheaf::test::gives(call, SHEAF_OK))
#define EXPECT_OK(call) EXPECT_TRUE(::sheaf::test::gives(call, SHEAF_OK))
#define EXPECT_ERROR(call, status, words) EXPECT_TRUE(::sheaf::test::gives(call, status, words))
#define EXPECT_INVALID(call, words) EXPECT_ERROR(call, SHEAF_ERR_INVALID_ARG, words)
