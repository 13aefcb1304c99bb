// Tests that go wrong in each way that the watchdog must survive. watchdog.test runs them.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

namespace {

TEST(Misbehaving, Hangs) { pause(); }
TEST(Misbehaving, Crashes) { std::raise(SIGABRT); }
TEST(Misbehaving, Exits) { _exit(0); }
TEST(Misbehaving, Fails) { FAIL(); }
TEST(Misbehaving, PassesAfterAll) { EXPECT_NE(getpid(), getppid()); }

}  // namespace
