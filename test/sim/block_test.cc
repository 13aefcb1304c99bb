// The simulator's own blocks and warps, and its counts of their memory traffic.
#include <sheaf/kernel/warp.h>

#include "sim/fixture.h"

namespace sheaf::test {
namespace {

namespace vendor = kernel::vendor;

class Blocks : public OnWarps {
 protected:
  static simError_t run(unsigned blocks, unsigned threads, const std::function<void()>& thread) {
    EXPECT_EQ(simLaunch(thread, blocks, threads, nullptr), simSuccess);
    const simError_t error = simStreamSynchronize(nullptr);
    sim::reset();
    return error;
  }

  // Each thread reads what the thread at the other end of its block wrote.
  static std::vector<unsigned> mirrored(bool with_barrier) {
    std::vector<unsigned> seen(2 * 256);
    run(2, 256, [&] {
      auto& shared = vendor::block_shared<kernel::Array<unsigned, 256>>();
      shared.at[vendor::index_in_block()] = 255 - vendor::index_in_block();
      if (with_barrier) vendor::block_barrier();
      seen[vendor::thread_index()] = shared.at[255 - vendor::index_in_block()];
    });
    return seen;
  }

  template <size_t N>
  static void check_exchange() {
    run(2, 64, [] {
      const uint32_t lane = kernel::lane_index();
      kernel::Array<kernel::Pack, N> striped;
      for (uint32_t i = 0; i < N; ++i)
        striped.at[i] = {{32 * i + lane, 0, 0, vendor::index_in_block() / 32}};
      const auto blocked = kernel::striped_to_blocked(striped);
      const auto again = kernel::blocked_to_striped(blocked);
      for (uint32_t i = 0; i < N; ++i) {
        EXPECT_EQ(blocked.at[i].at[0], N * lane + i);
        EXPECT_EQ(blocked.at[i].at[3], vendor::index_in_block() / 32);
        EXPECT_EQ(again.at[i].at[0], 32 * i + lane);
      }
    });
  }
};
INSTANTIATE_TEST_SUITE_P(, Blocks, testing::Values(32, 64), testing::PrintToStringParamName());

TEST_P(Blocks, ABarrierOrdersAWholeBlockAndOneThatIsLeftOutShows) {
  std::vector<unsigned> wanted(2 * 256);
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = i % 256;
  EXPECT_EQ(mirrored(true), wanted);
  EXPECT_NE(mirrored(false), wanted);
}

TEST_P(Blocks, ABarrierThatSomeThreadsMissFaults) {
  const auto without_one = [] {
    if (vendor::index_in_block() != 70) vendor::block_barrier();
  };
  const auto at_two_places = [] {
    if (vendor::index_in_block() < 64) return vendor::block_barrier();
    vendor::block_barrier();
  };
  EXPECT_EQ(run(1, 128, without_one), simErrorIllegalInstruction);
  EXPECT_EQ(run(1, 128, at_two_places), simErrorIllegalInstruction);
}

TEST_P(Blocks, AShuffleNeedsAllOf32LanesAndNoOthers) {
  const auto shuffle_below = [](unsigned limit) {
    return run(1, 64, [limit] {
      if (vendor::index_in_block() < limit) kernel::shuffle(1, 0);
    });
  };
  EXPECT_EQ(shuffle_below(32), simSuccess);
  EXPECT_EQ(shuffle_below(63), simErrorIllegalInstruction);
}

TEST_P(Blocks, LanesTradeStripedPacksForBlockedOnes) {
  check_exchange<2>();
  check_exchange<3>();
  check_exchange<4>();
}

TEST_P(Blocks, EachInstructionsSectorsAndLinesAreCounted) {
  alignas(128) static uint8_t memory[64 * 128];
  const size_t lanes = GetParam();
  sim::start_counting();
  run(1, lanes, [] {
    const size_t lane = vendor::index_in_block();
    vendor::load<vendor::Words>(memory + 16 * lane);
    vendor::load<vendor::Words>(memory + 128 * lane);
    vendor::load_if<uint32_t>(lane % 8 == 1, memory, 124);
    vendor::store<uint32_t>(memory + 4 + 4 * lane, 0);
  });
  std::vector<std::vector<size_t>> counts;
  for (const sim::MemoryInstruction& counted : sim::stop_counting())
    counts.push_back({counted.lanes, counted.bytes, counted.sectors, counted.lines});
  EXPECT_EQ(counts,
            (std::vector<std::vector<size_t>>{{lanes, 16 * lanes, lanes / 2, lanes / 8},
                                              {lanes, 16 * lanes, lanes, lanes},
                                              {lanes / 8, 4, 1, 1},
                                              {lanes, 4 * lanes, lanes / 8 + 1, lanes / 32 + 1}}));
}

}  // namespace
}  // namespace sheaf::test
