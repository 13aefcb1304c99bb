// Fork and exit.
#include <unistd.h>

#include "support/child.h"
#include "support/place.h"
#include "support/tally.h"

namespace sheaf::test {
namespace {

TEST_P(OnExecutor, UseAfterForkIsAnError) {
  Tally tally;
  uint8_t* base = upload(tally.image());
  ASSERT_OK(tally.post_next(ex_, base));
  sheaf_ticket_t ticket = mark(ex_);
  ASSERT_OK(sheaf_wait(ex_, ticket, -1));
  // A direct CPU executor has nothing that fork could break.
  const sheaf_status_t wanted = GetParam().name == "cpu_direct" ? SHEAF_OK : SHEAF_ERR_INVALID_ARG;
  EXPECT_TRUE(holds_in_a_child([&] {
    const char* words = wanted == SHEAF_OK ? "" : "before fork";
    bool all = true;
    for (const sheaf_status_t status :
         {tally.post_next(ex_, base), sheaf_mark(ex_, &ticket), sheaf_test(ex_, ticket),
          sheaf_wait(ex_, ticket, -1), sheaf_sync(ex_), sheaf_mem_copy(ex_, base, base + 1, 1),
          sheaf_executor_destroy(ex_)}) {
      all = all && gives(status, wanted, words);
    }
    return all;
  }));
  ASSERT_OK(tally.post_next(ex_, base));
  EXPECT_EQ(download(), tally.image());
}

TEST_P(OnCpu, AChildMakesItsOwnExecutor) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "TSan cannot follow threads that start after a fork";
#endif
  EXPECT_TRUE(holds_in_a_child([&] {
    const sheaf_executor_params_t chosen = params();
    sheaf_executor_t* own = nullptr;
    Tally tally;
    Bytes image = tally.image();
    return sheaf_executor_create(&chosen, &own) == SHEAF_OK &&
           tally.post_next(own, image.data()) == SHEAF_OK &&
           sheaf_executor_destroy(own) == SHEAF_OK && image == tally.image();
  }));
}

TEST_P(OnGpu, AChildGetsNoGpu) {
  sheaf_event_t* event = nullptr;
  sheaf_gate_t* gate = nullptr;
  ASSERT_OK(sheaf_event_create(ex_, &event));
  if (driver_->allows_gates(1)) must(sheaf_gate_create(ex_, stream_, &gate));
  EXPECT_TRUE(holds_in_a_child([&] {
    const sheaf_executor_params_t chosen = params();
    sheaf_executor_t* own = nullptr;
    return gives(sheaf_executor_create(&chosen, &own), SHEAF_ERR_NO_DEVICE, "fork") &&
           gives(sheaf_event_test(event), SHEAF_ERR_INVALID_ARG, "fork") &&
           (gate == nullptr || gives(sheaf_gate_destroy(gate), SHEAF_ERR_INVALID_ARG, "fork"));
  }));
  EXPECT_OK(sheaf_gate_destroy(gate));
  EXPECT_OK(sheaf_event_destroy(event));
}

// Each of these runs in a process of its own, which starts afresh.
// NOLINTBEGIN(concurrency-mt-unsafe)

TEST_P(OnExecutor, ExitWithWorkPostedIsClean) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto post_and_exit = [&] {
    Tally tally(4000);
    uint8_t* base = upload(tally.image());
    for (int i = 0; i < 500; ++i) must(tally.post_next(ex_, base));
    static sheaf_gate_t* closed = nullptr;
    if (driver_ != nullptr && driver_->allows_gates(1))
      must(sheaf_gate_create(ex_, stream_, &closed));
    if (driver_ != nullptr) must(sheaf_executor_wait_stream(ex_, stream_));
    std::exit(0);
  };
  EXPECT_EXIT(post_and_exit(), testing::ExitedWithCode(0), "");
}

// Constructed before any executor, and so destroyed after the library's exit handler has run.
struct LateOwner {
  ~LateOwner() {
    if (ex == nullptr) return;
    const bool synced = tally.post_next(ex, image.data()) == SHEAF_OK && sheaf_sync(ex) == SHEAF_OK;
    _exit(synced && sheaf_executor_destroy(ex) == SHEAF_OK && image == tally.image() ? 0 : 1);
  }

  sheaf_executor_t* ex = nullptr;
  Tally tally{4000};
  Bytes image = tally.image();
} late_owner;

TEST_P(OnCpu, AStaticDestructorStillGetsItsWorkDone) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto post_and_exit = [&] {
    const sheaf_executor_params_t chosen = params();
    must(sheaf_executor_create(&chosen, &late_owner.ex));
    for (int i = 0; i < 500; ++i) {
      must(late_owner.tally.post_next(late_owner.ex, late_owner.image.data()));
    }
    std::exit(2);
  };
  EXPECT_EXIT(post_and_exit(), testing::ExitedWithCode(0), "");
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace sheaf::test
