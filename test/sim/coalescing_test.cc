// Every family of kernels touches no more sectors and lines than its bytes need.
#include <algorithm>
#include <set>

#include "config.h"
#include "sim/fixture.h"
#include "support/operators.h"
#include "support/oracle.h"
#include "support/stripes.h"
#include "support/sum_trial.h"

namespace sheaf::test {
namespace {

using Traffic = std::vector<sim::MemoryInstruction>;

size_t units_for(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit; }

// `spare` is how many sectors and lines an instruction may touch beyond the least. `bytes` is what
// the instructions must add up to, so that none goes unseen.
testing::AssertionResult is_coalesced(const Traffic& traffic, size_t bytes, size_t spare = 0) {
  size_t counted = 0;
  for (const sim::MemoryInstruction& each : traffic) {
    counted += each.bytes;
    if (each.sectors <= units_for(each.bytes, sim::kSectorBytes) + spare &&
        each.lines <= units_for(each.bytes, sim::kLineBytes) + spare) {
      continue;
    }
    return testing::AssertionFailure()
           << (each.direction == sim::Direction::kLoad ? "a load" : "a store") << " of "
           << each.lanes << " times " << each.width << " bytes touches " << each.sectors
           << " sectors in " << each.lines << " lines";
  }
  if (counted == bytes) return testing::AssertionSuccess();
  return testing::AssertionFailure() << counted << " bytes were moved, and not " << bytes;
}

class Coalescing : public OnWarps {
 protected:
  static constexpr size_t kBytes = 48 << 10;  // of a buffer: whole rows for any size of element

  // Each starts on a line, and holds zeros.
  uint8_t* buffer(size_t bytes = kBytes) {
    Bytes& memory = buffers_.emplace_back(bytes + sim::kLineBytes);
    return memory.data() + (0 - reinterpret_cast<uintptr_t>(memory.data())) % sim::kLineBytes;
  }

  Traffic traffic_of(const std::function<sheaf_status_t()>& post) {
    sim::start_counting();
    EXPECT_OK(post());
    EXPECT_OK(sheaf_sync(ex_));
    simDeviceSynchronize();
    return sim::stop_counting();
  }

  Traffic traffic_of_reduction(size_t n_sources, size_t bytes, sheaf_dtype_t dtype, sheaf_op_t op,
                               size_t element, size_t skew = 0) {
    const std::vector<const void*> sources(n_sources, buffer(skew + bytes) + skew);
    return traffic_of([&] {
      return sheaf_reduce(ex_, buffer(skew + bytes) + skew, sources.data(), n_sources,
                          bytes / element, dtype, op, 1);
    });
  }

  // Gives the bytes of both buffers too.
  std::pair<Traffic, size_t> traffic_of_sum(sheaf_format_t from, uint32_t n, sheaf_format_t to,
                                            size_t count, size_t skew = 0) {
    const auto data = [&](sheaf_format_t format) {
      return buffer(oracle::data_bytes(format, count) + 64) + skew * oracle::data_bytes(format, 1);
    };
    const auto bytes = [count](sheaf_format_t format) {
      return oracle::data_bytes(format, count) + oracle::scale_bytes(format, count);
    };
    const sheaf_input_t in{from, n, data(from), buffer(count / 32 + 1) + skew, 0, 0};
    const sheaf_output_t out{to, 1, data(to), buffer(count / 32 + 1) + skew, 0, 0};
    const sheaf_sum_options_t tree{sizeof tree, nullptr, 0, SHEAF_ORDER_TREE, {}, nullptr, nullptr};
    return {traffic_of([&] { return sheaf_sum(ex_, &out, 1, &in, 1, count, &tree); }),
            n * bytes(from) + bytes(to)};
  }

 private:
  std::vector<Bytes> buffers_;
};
INSTANTIATE_TEST_SUITE_P(, Coalescing, testing::Values(32, 64), testing::PrintToStringParamName());

TEST_P(Coalescing, Reductions) {
  ASSERT_OK(create());
  for (int id = 0; id <= SHEAF_COMPLEX128; ++id) {
    const auto dtype = static_cast<sheaf_dtype_t>(id);
    for (const size_t n : {1, 2, 5}) {
      EXPECT_TRUE(is_coalesced(
          traffic_of_reduction(n, 4096, dtype, SHEAF_PROD, oracle::size_of(dtype)), (n + 1) * 4096))
          << n << " of " << sheaf_dtype_name(dtype);
    }
  }
}

// Every load is 16 bytes by every lane. A warp may read a tile twice, to find its window.
TEST_P(Coalescing, Totals) {
  ASSERT_OK(create());
  auto* total = reinterpret_cast<sheaf_total_t*>(buffer());
  for (int id = SHEAF_FLOAT8_E4M3; id <= SHEAF_COMPLEX128; ++id) {
    const auto dtype = static_cast<sheaf_dtype_t>(id);
    const uint8_t* x = buffer();
    const uint8_t* y = id % 2 == 0 && id < SHEAF_COMPLEX64 ? buffer() : nullptr;
    const size_t count = kBytes / oracle::size_of(dtype);
    Traffic traffic = traffic_of([&] { return sheaf_total_add(ex_, total, x, y, count, dtype); });
    const auto is_of_total = [&](const sim::MemoryInstruction& each) {
      return each.lowest_address - reinterpret_cast<uintptr_t>(total) < 2 * sizeof *total;
    };
    traffic.erase(std::remove_if(traffic.begin(), traffic.end(), is_of_total), traffic.end());
    std::set<uintptr_t> starts;
    for (const sim::MemoryInstruction& each : traffic) starts.insert(each.lowest_address);
    EXPECT_EQ(starts.size() * GetParam() * 16, (y != nullptr ? 2 : 1) * kBytes)
        << sheaf_dtype_name(dtype);
    EXPECT_TRUE(is_coalesced(traffic, traffic.size() * GetParam() * 16)) << sheaf_dtype_name(dtype);
  }
}

// Its kernel serves any alignment, and so leaves a line at each end to single elements.
TEST_P(Coalescing, AReductionWithALongList) {
  ASSERT_OK(create());
  constexpr size_t kSources = SHEAF_SOURCES_BY_VALUE + 1;
  EXPECT_TRUE(is_coalesced(traffic_of_reduction(kSources, 4096, SHEAF_FLOAT32, SHEAF_SUM, 4),
                           (kSources + 1) * 4096));
}

TEST_P(Coalescing, TheMergedKernel) {
  ASSERT_OK(create());
  const sheaf_copy_item_t items[] = {{buffer(), buffer(), kBytes}, {buffer(), buffer(), kBytes}};
  EXPECT_TRUE(
      is_coalesced(traffic_of([&] { return sheaf_copy_batch(ex_, items, 2); }), 4 * kBytes));
  EXPECT_EQ(counters_of(ex_).launches, 1U);
}

TEST_P(Coalescing, ThePersistentKernel) {
  ASSERT_OK(create(SHEAF_MODE_PERSISTENT));
  EXPECT_TRUE(
      is_coalesced(traffic_of_reduction(2, kBytes, SHEAF_FLOAT32, SHEAF_SUM, 4), 3 * kBytes));
  EXPECT_EQ(counters_of(ex_).resident_tasks, 1U);
}

TEST_P(Coalescing, UsersOperators) {
  ASSERT_OK(create());
  for (size_t which = 0; which <= kFloatSum; ++which) {
    sheaf_op_params_t params{};
    add_test_kernels(which, &params);
    const size_t element = params.element_size;
    if (kernel::span_of(element) > kernel::kMaxSpanPacks * kernel::kPackBytes) continue;
    params.name = "stir";
    sheaf_op_t op{};
    ASSERT_OK(sheaf_op_register(&params, &op));
    EXPECT_TRUE(
        is_coalesced(traffic_of_reduction(3, kBytes, SHEAF_CUSTOM, op, element), 4 * kBytes))
        << "elements of " << element << " bytes";
    if (element % 32 == 0) {
      // Behind a header no element starts on a line. Only the buffer's ends go one to a thread.
      Traffic vectors;
      size_t bytes = 0;
      for (const auto& each : traffic_of_reduction(3, kBytes, SHEAF_CUSTOM, op, element, 16)) {
        if (each.width == kernel::kPackBytes) bytes += vectors.emplace_back(each).bytes;
      }
      EXPECT_GE(bytes, 3 * kBytes) << "elements of " << element << " bytes";
      EXPECT_TRUE(is_coalesced(vectors, bytes, GetParam() / 32));
    }
    EXPECT_OK(sheaf_op_release(op));
  }
}

TEST_P(Coalescing, Coding) {
  ASSERT_OK(create());
  const Code code(10, 4);
  std::vector<void*> shards(code.n());
  for (void*& shard : shards) shard = buffer();
  auto* verdict = reinterpret_cast<sheaf_verdict_t*>(buffer());
  EXPECT_TRUE(is_coalesced(
      traffic_of([&] { return sheaf_encode(ex_, code, shards.data(), kBytes); }), 14 * kBytes));
  EXPECT_TRUE(is_coalesced(traffic_of([&] {
                             return sheaf_update(ex_, code, 0, shards[0], shards[1], &shards[10],
                                                 kBytes);
                           }),
                           10 * kBytes));
  EXPECT_TRUE(is_coalesced(
      traffic_of([&] { return sheaf_verify(ex_, code, shards.data(), kBytes, verdict); }),
      14 * kBytes + sizeof *verdict));
}

TEST_P(Coalescing, FusedSumsOfEveryPairOfFormats) {
  ASSERT_OK(create());
  for (const sheaf_format_t from : oracle::all_formats()) {
    for (const sheaf_format_t to : oracle::all_formats()) {
      for (const auto& [n, count] : {std::pair{1U, size_t{4096}}, {9, 2048 + 333}}) {
        const auto [traffic, bytes] = traffic_of_sum(from, n, to, count);
        EXPECT_TRUE(is_coalesced(traffic, bytes))
            << n << " " << sheaf_format_name(from) << " to " << sheaf_format_name(to);
      }
    }
  }
}

// Contiguous bytes that start anywhere reach into one more sector and line. So may each of the four
// edges of a warp of 64, which go in one instruction.
TEST_P(Coalescing, UnalignedFusedSums) {
  ASSERT_OK(create());
  for (const sheaf_format_t format : oracle::all_formats()) {
    for (const size_t skew : {1, 3, 14}) {
      const auto [traffic, bytes] = traffic_of_sum(format, 2, format, 8192 + 2048, skew);
      Traffic units;
      Traffic edges;
      std::partition_copy(traffic.begin(), traffic.end(), std::back_inserter(units),
                          std::back_inserter(edges),
                          [](const auto& each) { return each.width > 1; });
      size_t in_units = 0;
      for (const sim::MemoryInstruction& each : units) in_units += each.bytes;
      // Each half of a warp of 64 has 1,024 elements of its own.
      const size_t parts = GetParam() / 32;
      EXPECT_TRUE(is_coalesced(units, in_units, parts)) << sheaf_format_name(format);
      EXPECT_TRUE(is_coalesced(edges, bytes - in_units, parts)) << sheaf_format_name(format);
      EXPECT_GT(in_units, bytes * 9 / 10);
    }
  }
}

// The machine-code checks count a thread's loads, and this shows that few sources use them all.
TEST_P(Coalescing, ALoneSourceHasAsManyBytesInFlightAsManySources) {
  ASSERT_OK(create());
  for (const sheaf_format_t format : oracle::all_formats()) {
    const auto [traffic, bytes] = traffic_of_sum(format, 1, SHEAF_FORMAT_BFLOAT16, 16 * 8192);
    EXPECT_TRUE(is_coalesced(traffic, bytes));
    size_t before_first_store = 0;
    for (auto each = traffic.begin(); each->direction == sim::Direction::kLoad; ++each)
      before_first_store += each->width > 1 ? each->bytes : 0;
    EXPECT_EQ(before_first_store, GetParam() * kernel::SumShape::kLoads * kernel::kPackBytes)
        << sheaf_format_name(format);
  }
}

}  // namespace
}  // namespace sheaf::test
