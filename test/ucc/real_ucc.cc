// What MPI cannot ask of UCC: averages, bfloat16, triggers and GPUs. Run it under sheaf_run. The
// two ranks are threads, so that a GPU host needs no MPI.
#include <cstring>
#include <functional>
#include <map>
#include <mutex>

#include "support/driver.h"
#include "support/expect.h"
#include "ucc/member.h"

namespace sheaf::test {
namespace {

constexpr unsigned kRanks = 2;

// The allgather by which ranks find each other.
class Board {
 public:
  ucc_oob_coll_t exchange(unsigned rank) {
    seats_[rank] = {this, rank, 0};
    return {post, test, release, &seats_[rank], kRanks, rank};
  }

 private:
  struct Seat {
    Board* board;
    unsigned rank;
    size_t rounds;
  };
  struct Request {
    Board* board;
    size_t round;
    char* all;
  };

  static ucc_status_t post(void* mine, void* all, size_t bytes, void* context, void** request) {
    Seat& seat = *static_cast<Seat*>(context);
    const std::lock_guard<std::mutex> lock(seat.board->mutex_);
    seat.board->rounds_[seat.rounds][seat.rank].assign(static_cast<char*>(mine), bytes);
    *request = new Request{seat.board, seat.rounds++, static_cast<char*>(all)};
    return UCC_OK;
  }

  static ucc_status_t test(void* pending) {
    const Request& request = *static_cast<Request*>(pending);
    const std::lock_guard<std::mutex> lock(request.board->mutex_);
    const auto& parts = request.board->rounds_[request.round];
    if (parts.size() < kRanks) return UCC_INPROGRESS;
    for (const auto& [rank, part] : parts) part.copy(request.all + rank * part.size(), part.size());
    return UCC_OK;
  }

  static ucc_status_t release(void* request) {
    delete static_cast<Request*>(request);
    return UCC_OK;
  }

  std::mutex mutex_;
  std::map<size_t, std::map<unsigned, std::string>> rounds_;
  Seat seats_[kRanks] = {};
};

// The memory of one rank. Nothing is freed before all ranks are done, since that waits for gates.
struct Rank {
  static constexpr size_t kBytes = 1 << 20;

  // Every element of this rank's is values[index]. Gives the result's elements, if they are equal.
  template <class T>
  T allreduce(const T (&values)[kRanks], size_t count, ucc_datatype_t type, ucc_reduction_op_t op,
              const ucc_ee_params_t* engine = nullptr) {
    std::vector<T> host(count, values[index]);
    void* dst = static_cast<char*>(block) + kBytes;
    must(sheaf_mem_copy(copier, block, host.data(), count * sizeof(T)));
    must_ucc(member->allreduce({block, count, type, memory}, dst, op, engine));
    must(sheaf_mem_copy(copier, host.data(), dst, count * sizeof(T)));
    EXPECT_EQ(host, std::vector<T>(count, host[0]));
    return host[0];
  }

  unsigned index;
  ucc_memory_type_t memory;
  sheaf_executor_t* copier;
  void* block;
  ucc_ee_params_t engine;
  Member* member;
};

class RealUcc : public testing::TestWithParam<sheaf_backend_t> {
 protected:
  void SetUp() override {
    int devices = 0;
    if (sheaf_device_count(GetParam(), &devices) != SHEAF_OK) GTEST_SKIP() << sheaf_last_error();
    for (unsigned r = 0; r < kRanks; ++r) {
      Rank& rank = ranks_[r];
      rank.index = r;
      rank.memory = is_gpu() ? UCC_MEMORY_TYPE_CUDA : UCC_MEMORY_TYPE_HOST;
      rank.engine = {UCC_EE_CPU_THREAD, nullptr, 0};
      sheaf_executor_params_t params{};
      params.size = sizeof params;
      params.backend = GetParam();
      params.mode = SHEAF_MODE_THREAD;
      ASSERT_OK(sheaf_executor_create(&params, &rank.copier));
      ASSERT_OK(sheaf_mem_alloc(rank.copier, 2 * Rank::kBytes, &rank.block));
      if (is_gpu()) rank.engine = {UCC_EE_CUDA_STREAM, driver().create_stream(), sizeof(void*)};
    }
  }

  void TearDown() override {
    for (Rank& rank : ranks_) {
      sheaf_mem_free(rank.copier, rank.block);
      sheaf_executor_destroy(rank.copier);
    }
  }

  static bool is_gpu() { return GetParam() != SHEAF_CPU; }
  static const Driver& driver() { return load_driver("cuda"); }

  void on_each_rank(const std::function<void(Rank&)>& body) {
    Board board;
    std::vector<std::thread> threads;
    for (Rank& rank : ranks_) {
      threads.emplace_back([&] {
        if (is_gpu()) driver().set_device(0);
        Member member(board.exchange(rank.index));
        rank.member = &member;
        EXPECT_NO_THROW(body(rank));
      });
    }
    for (std::thread& thread : threads) thread.join();
  }

 private:
  Rank ranks_[kRanks] = {};
};

// Small and large ones take different algorithms.
constexpr size_t kCounts[] = {3, 100'003};

TEST_P(RealUcc, AveragesAreDividedOnce) {
  on_each_rank([](Rank& rank) {
    for (const size_t count : kCounts) {
      EXPECT_EQ(rank.allreduce<float>({1, 6}, count, UCC_DT_FLOAT32, UCC_OP_AVG), 3.5F);
      EXPECT_EQ(rank.allreduce<int8_t>({100, 102}, count, UCC_DT_INT8, UCC_OP_AVG), 101);
    }
  });
}

TEST_P(RealUcc, NarrowFloatsRoundToNearest) {
  on_each_rank([](Rank& rank) {
    for (const size_t count : kCounts) {
      EXPECT_EQ(rank.allreduce<uint16_t>({0x3F80, 0x3BC0}, count, UCC_DT_BFLOAT16, UCC_OP_SUM),
                0x3F81);
      EXPECT_EQ(rank.allreduce<uint16_t>({0x3C00, 0x4000}, count, UCC_DT_FLOAT16, UCC_OP_SUM),
                0x4200);
    }
  });
}

TEST_P(RealUcc, ATriggeredCollectiveRuns) {
  on_each_rank([](Rank& rank) {
    for (const size_t count : kCounts) {
      // UCC and UCX allocate on first use, which may wait for a stream that is held.
      EXPECT_EQ(rank.allreduce<int32_t>({1, 2}, count, UCC_DT_INT32, UCC_OP_SUM), 3);
      EXPECT_EQ(rank.allreduce<int32_t>({4, 5}, count, UCC_DT_INT32, UCC_OP_SUM, &rank.engine), 9);
    }
  });
}

// A small one, since UCC's pipelined algorithms pass on no component's failure, and stall.
TEST_P(RealUcc, ATaskThatNobodyTakesFailsTheCollective) {
  on_each_rank([](Rank& rank) {
    void* dst = static_cast<char*>(rank.block) + Rank::kBytes;
    EXPECT_LT(
        rank.member->allreduce({rank.block, 3, UCC_DT_FLOAT32, rank.memory}, dst, UCC_OP_BXOR), 0);
  });
}

INSTANTIATE_TEST_SUITE_P(, RealUcc, testing::Values(SHEAF_CPU, SHEAF_CUDA),
                         [](const auto& test) { return sheaf_backend_name(test.param); });

}  // namespace
}  // namespace sheaf::test
