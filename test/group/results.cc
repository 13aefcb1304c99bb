// Every collective gives the bits of one sheaf_reduce over all ranks' buffers.
#include <cmath>
#include <cstring>
#include <numeric>

#include "group/ranks.h"
#include "support/oracle.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

// An operator that shows any change in the order of its sources.
class OrderedOperator {
 public:
  OrderedOperator(size_t size, size_t alignment) : size_(size) {
    sheaf_op_params_t params{};
    params.size = sizeof params;
    params.name = "ordered";
    params.element_size = size;
    params.element_alignment = alignment;
    params.context = this;
    params.combine = [](void* results, const void* next, size_t count, void* self) {
      auto* out = static_cast<uint8_t*>(results);
      for (size_t i = 0; i < count * static_cast<OrderedOperator*>(self)->size_; ++i)
        out[i] = 3 * out[i] + static_cast<const uint8_t*>(next)[i];
    };
    must(sheaf_op_register(&params, &op));
  }
  OrderedOperator(const OrderedOperator&) = delete;
  OrderedOperator& operator=(const OrderedOperator&) = delete;
  ~OrderedOperator() { sheaf_op_release(op); }

  sheaf_op_t op{};

 private:
  size_t size_;
};

// One rank's part in a series of calls. All ranks draw the same ones, and know each other's inputs.
class RandomCalls {
 public:
  RandomCalls(Rank& rank, const Bytes& pool)
      : rank_(rank.index), ranks_(rank.params.ranks), group_(rank.join()), pool_(pool) {}

  void make_one() {
    choose_arithmetic();
    const size_t limits[] = {100, 100, 3000, 3000, 70000, kMaxBytes};
    const size_t bytes = between(random_, 0, limits[random_() % std::size(limits)]);
    const unsigned root = random_() % ranks_;
    shift_ = random_() % 64 * 16;
    placement_ = (random_() + rank_) % 3;  // ranks may differ in this
    switch (random_() % 9) {
      case 0:
        return reduce_to(root, bytes / element_);
      case 1:
      case 2:
        return reduce_scatter(bytes / element_);
      case 3:
        return allgather(bytes / (random_() % 2 == 0 ? ranks_ : 3));
      case 4:
        return broadcast(root, bytes);
      case 5:
        return must(sheaf_group_barrier(group_));
      case 6:
        return alltoall(bytes / ranks_);
      default:
        return reduce_to(ranks_, bytes / element_);
    }
  }

  static constexpr size_t kMaxBytes = 600000;  // more than a ring holds
  static constexpr size_t kPoolBytes = kMaxBytes + (64 + 1024) * 16;

 private:
  void choose_arithmetic() {
    const std::vector<sheaf_dtype_t> types = oracle::all_types();
    const size_t choice = random_() % (types.size() + 2);
    alpha_ = 1;
    if (choice >= types.size()) {
      dtype_ = static_cast<sheaf_dtype_t>(SHEAF_CUSTOM);
      op_ = (choice == types.size() ? small_ : large_).op;
      element_ = choice == types.size() ? 12 : 4096;
      return;
    }
    dtype_ = types[choice];
    const std::vector<sheaf_op_t> operators = oracle::operators_for(dtype_);
    op_ = operators[random_() % operators.size()];
    element_ = oracle::size_of(dtype_);
    if ((op_ == SHEAF_SUM || op_ == SHEAF_AVG) && random_() % 2 == 0) alpha_ = 1.0 / 3;
  }

  const uint8_t* input_of(unsigned rank) const { return pool_.data() + shift_ + 16 * rank; }
  Bytes own_input(size_t bytes) const { return {input_of(rank_), input_of(rank_) + bytes}; }

  Bytes total(size_t first, size_t count) const {
    std::vector<const void*> sources;
    for (unsigned rank = 0; rank < ranks_; ++rank)
      sources.push_back(input_of(rank) + first * element_);
    Bytes result(count * element_);
    must(sheaf_reduce(nullptr, result.data(), sources.data(), ranks_, count, dtype_, op_, alpha_));
    return result;
  }

  // Any NaN equals any other.
  void expect(const char* call, const uint8_t* actual, const Bytes& wanted,
              bool is_arithmetic = true) const {
    if (wanted.empty() || std::memcmp(actual, wanted.data(), wanted.size()) == 0) return;
    const bool has_nans = is_arithmetic && dtype_ != static_cast<sheaf_dtype_t>(SHEAF_CUSTOM) &&
                          !oracle::is_integer(dtype_);
    const size_t size = has_nans ? oracle::size_of(oracle::part_of(dtype_)) : 1;
    const auto is_nan = [&](const uint8_t* at) {
      return has_nans && std::isnan(oracle::read(oracle::part_of(dtype_), at));
    };
    for (size_t at = 0; at < wanted.size(); at += size) {
      if (std::memcmp(actual + at, &wanted[at], size) == 0 ||
          (is_nan(actual + at) && is_nan(&wanted[at])))
        continue;
      throw std::runtime_error(call + (" of " + std::to_string(wanted.size())) +
                               " bytes differs at " + std::to_string(at));
    }
  }

  // To all ranks if `root` is their number.
  void reduce_to(unsigned root, size_t count) {
    Bytes src = own_input(count * element_);
    Bytes apart(src.size());
    const bool receives = root == ranks_ || root == rank_;
    uint8_t* dst = !receives ? nullptr : placement_ == 0 ? src.data() : apart.data();
    must(root == ranks_
             ? sheaf_group_allreduce(group_, dst, src.data(), count, dtype_, op_, alpha_)
             : sheaf_group_reduce(group_, dst, src.data(), count, dtype_, op_, alpha_, root));
    if (receives) expect("a reduction", dst, total(0, count));
    if (dst != src.data()) expect("a source", src.data(), own_input(src.size()), false);
  }

  void reduce_scatter(size_t max_count) {
    std::vector<size_t> counts(ranks_, max_count / ranks_);
    if (random_() % 2 == 0) {
      for (size_t& count : counts)
        max_count -= count = random_() % 3 == 0 ? random_() % 2 * std::min<size_t>(max_count, 1)
                                                : between(random_, 0, max_count / 2);
    }
    const size_t first = std::accumulate(counts.begin(), counts.begin() + rank_, size_t{0});
    Bytes src = own_input(std::accumulate(counts.begin(), counts.end(), size_t{0}) * element_);
    Bytes apart(counts[rank_] * element_);
    uint8_t* const places[] = {src.data(), src.data() + first * element_, apart.data()};
    must(sheaf_group_reduce_scatter(group_, places[placement_], src.data(), counts.data(), dtype_,
                                    op_, alpha_));
    expect("a reduce-scatter", places[placement_], total(first, counts[rank_]));
  }

  void allgather(size_t bytes) {
    Bytes dst(ranks_ * bytes);
    uint8_t* own = dst.data() + rank_ * bytes;
    if (placement_ == 0) std::copy_n(input_of(rank_), bytes, own);
    must(sheaf_group_allgather(group_, dst.data(), placement_ == 0 ? own : input_of(rank_), bytes));
    for (unsigned rank = 0; rank < ranks_; ++rank)
      expect("an allgather", dst.data() + rank * bytes, {input_of(rank), input_of(rank) + bytes},
             false);
  }

  void alltoall(size_t bytes) {
    Bytes src = own_input(ranks_ * bytes);
    Bytes apart(src.size());
    uint8_t* dst = placement_ == 0 ? src.data() : apart.data();
    must(sheaf_group_alltoall(group_, dst, src.data(), bytes));
    for (unsigned rank = 0; rank < ranks_; ++rank) {
      const uint8_t* sent = input_of(rank) + rank_ * bytes;
      expect("an all-to-all", dst + rank * bytes, {sent, sent + bytes}, false);
    }
  }

  void broadcast(unsigned root, size_t bytes) {
    Bytes buffer = own_input(bytes);
    must(sheaf_group_broadcast(group_, buffer.data(), bytes, root));
    expect("a broadcast", buffer.data(), {input_of(root), input_of(root) + bytes}, false);
  }

  const unsigned rank_;
  const unsigned ranks_;
  sheaf_group_t* const group_;
  const Bytes& pool_;
  Random random_{seeded_random()() + ranks_};
  // Each rank has its own, and so its own numbers for them.
  const OrderedOperator small_{12, 4};
  const OrderedOperator large_{4096, 16};

  sheaf_dtype_t dtype_{};
  sheaf_op_t op_{};
  double alpha_ = 1;
  size_t element_ = 1;
  size_t shift_ = 0;
  size_t placement_ = 0;
};

RankBody random_calls(int count) {
  Random random = seeded_random();
  return [count, pool = random_bytes(random, RandomCalls::kPoolBytes)](Rank& rank) {
    RandomCalls calls(rank, pool);
    for (int i = 0; i < count; ++i) calls.make_one();
  };
}

TEST(Group, RandomCallsInProcesses) {
  for (unsigned ranks = 1; ranks <= 17; ++ranks)
    in_processes(ranks, random_calls(20 + 1600 / ranks / ranks));
}

TEST(Group, RandomCallsInThreads) {
  for (const unsigned ranks : {2, 3, 5, 17})
    in_threads(ranks, random_calls(10 + 400 / ranks / ranks));
}

// With so many, a step cannot hold one element for each.
TEST(Group, AReduceScatterOfLargeElementsAmongManyRanks) {
  constexpr unsigned kRanks = 70;
  in_threads(kRanks, [](Rank& rank) {
    const OrderedOperator ordered(4096, 1);
    const std::vector<size_t> counts(kRanks, 2);
    Bytes buffer(kRanks * 2 * 4096);
    for (size_t i = 0; i < 2 * kRanks; ++i)
      std::memset(&buffer[i * 4096], static_cast<int>(i + rank.index), 4096);
    ASSERT_OK(sheaf_group_reduce_scatter(rank.join(), buffer.data(), buffer.data(), counts.data(),
                                         static_cast<sheaf_dtype_t>(SHEAF_CUSTOM), ordered.op, 1));
    for (size_t i = 0; i < 2; ++i) {
      uint8_t wanted = 0;
      for (unsigned peer = 0; peer < kRanks; ++peer)
        wanted = 3 * wanted + 2 * rank.index + i + peer;
      EXPECT_EQ(Bytes(&buffer[i * 4096], &buffer[(i + 1) * 4096]), Bytes(4096, wanted));
    }
  });
}

TEST(Group, ACollectiveRoundsOnce) {
  in_threads(4, [](Rank& rank) {
    rank.join();
    for (const size_t count : {1, 70001}) {
      std::vector<uint16_t> halves(count,
                                   rank.index < 2 ? 0x78E2 : 0xF8E2);  // 40000, and its negative
      ASSERT_OK(sheaf_group_allreduce(rank.group, halves.data(), halves.data(), count,
                                      SHEAF_FLOAT16, SHEAF_SUM, 1));
      EXPECT_EQ(halves, std::vector<uint16_t>(count, 0));
      std::vector<int8_t> ones(count, 1);
      ASSERT_OK(sheaf_group_allreduce(rank.group, ones.data(), ones.data(), count, SHEAF_INT8,
                                      SHEAF_AVG, 1));
      EXPECT_EQ(ones, std::vector<int8_t>(count, 1));
    }
  });
}

TEST(Group, AlternatingCountsNeverGiveAStaleValue) {
  in_threads(3, [](Rank& rank) {
    rank.join();
    for (int call = 0; call < 100; ++call) {
      std::vector<float> values(call % 2 == 0 ? 1 : 70001, static_cast<float>(call));
      ASSERT_OK(sum_in_place(rank.group, values));
      ASSERT_EQ(values, std::vector<float>(values.size(), 3.0F * static_cast<float>(call)));
    }
  });
}

// The root has left before any other rank begins.
TEST(Group, ARankThatNeedsNothingRunsAhead) {
  in_threads(3, [](Rank& rank) {
    rank.join();
    if (rank.index != 0) rank.meet();
    for (int call = 0; call < 3; ++call) {
      int value = rank.index == 0 ? call : -1;
      EXPECT_OK(sheaf_group_broadcast(rank.group, &value, sizeof value, 0));
      EXPECT_EQ(value, call);
    }
    rank.leave();
    if (rank.index == 0) rank.meet();
  });
}

}  // namespace
}  // namespace sheaf::test
