// libsheaf_mpi, in a job of six ranks. Every rank runs every test, so none may return early.
#include <sheaf/sheaf_mpi.h>
#include <xxhash.h>

#include <cstring>
#include <functional>

#include "support/expect.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

constexpr int kRanks = 6;
// Some take several rounds, and one ends at the end of a round.
constexpr size_t kUneven[kRanks] = {2'500'001, 0, 1, 1 << 20, 700'003, 3'200'000};
constexpr size_t kSmall[kRanks] = {1001, 0, 1, 4096, 77, 3000};

int rank = 0;

class Job : public testing::Environment {
  void SetUp() override {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
  void TearDown() override { MPI_Finalize(); }
};
const auto* const job = testing::AddGlobalTestEnvironment(new Job);

testing::AssertionResult says(sheaf_status_t status, sheaf_status_t wanted,
                              const std::string& words = "") {
  const std::string message = sheaf_mpi_last_error();
  if (status == wanted && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "rank " << rank << " got '" << sheaf_status_string(status) << "': " << message;
}

Bytes data_of(int owner, size_t bytes, int version = 0) {
  Random random(owner + 100 * version);
  return random_bytes(random, bytes);
}

sheaf_mpi_buffer_t view(Bytes& bytes) {
  return {sizeof(sheaf_mpi_buffer_t), bytes.size(), bytes.data(), {}, {}, {}, {}, {}};
}

class Parity : public testing::Test {
 protected:
  void TearDown() override {
    sheaf_mpi_survey_destroy(survey_);
    sheaf_mpi_groups_destroy(groups_);
    int failed = HasFailure() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    EXPECT_EQ(failed, 0) << "some rank has failed";
  }

  sheaf_status_t create(unsigned parity, unsigned group_size = 0, const char* node = nullptr,
                        MPI_Comm comm = MPI_COMM_WORLD) {
    sheaf_mpi_groups_destroy(std::exchange(groups_, nullptr));
    const sheaf_mpi_params_t params{
        sizeof params,
        parity,
        group_size,
        node,
        nullptr,
        nullptr,
        node != nullptr ? SHEAF_MPI_SURVIVE_NODES : SHEAF_MPI_SURVIVE_RANKS};
    return sheaf_mpi_groups_create(comm, &params, &groups_);
  }

  void prepare(Bytes data) {
    uint64_t bytes = 0;
    data_ = std::move(data);
    EXPECT_TRUE(says(sheaf_mpi_parity_size(groups_, data_.size(), &bytes), SHEAF_OK));
    parity_.assign(bytes, 0xEE);
  }

  void protect(Bytes data) {
    prepare(std::move(data));
    const sheaf_mpi_buffer_t both[] = {view(data_), view(parity_)};
    EXPECT_TRUE(says(sheaf_mpi_protect(groups_, both, 600 + rank, both + 1), SHEAF_OK));
  }

  sheaf_status_t examine(const sheaf_mpi_buffer_t* data,
                         const std::vector<sheaf_mpi_buffer_t>& parities,
                         MPI_Comm comm = MPI_COMM_WORLD) {
    sheaf_mpi_survey_destroy(std::exchange(survey_, nullptr));
    const sheaf_status_t status =
        sheaf_mpi_examine(comm, nullptr, data, parities.data(), parities.size(), &survey_);
    findings_.size = sizeof findings_;
    return status != SHEAF_OK ? status : sheaf_mpi_survey_describe(survey_, &findings_);
  }

  sheaf_status_t search(const sheaf_mpi_holdings_t& holdings, MPI_Comm comm) {
    sheaf_mpi_survey_destroy(std::exchange(survey_, nullptr));
    const sheaf_status_t status = sheaf_mpi_search(comm, nullptr, &holdings, &survey_);
    findings_.size = sizeof findings_;
    return status != SHEAF_OK ? status : sheaf_mpi_survey_describe(survey_, &findings_);
  }

  // Each is a mask of ranks.
  sheaf_status_t examine_without(unsigned data_lost, unsigned parity_lost) {
    const sheaf_mpi_buffer_t data = view(data_);
    std::vector<sheaf_mpi_buffer_t> parities((parity_lost >> rank & 1) != 0 ? 0 : 1, view(parity_));
    return examine((data_lost >> rank & 1) != 0 ? nullptr : &data, parities);
  }

  // What is lost must come back as it was protected.
  void expect_rebuilt() {
    const unsigned condition = findings_.conditions[rank];
    Bytes data = (condition & SHEAF_MPI_DATA_LOST) != 0 ? Bytes(findings_.data_bytes, 0xAA) : data_;
    Bytes parity =
        (condition & SHEAF_MPI_PARITY_LOST) != 0 ? Bytes(findings_.parity_bytes, 0xAA) : parity_;
    const sheaf_mpi_buffer_t both[] = {view(data), view(parity)};
    EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_OK));
    EXPECT_TRUE(data == data_ && parity == parity_) << "on rank " << rank;
    EXPECT_EQ(findings_.attributes, 600U + rank);
  }

  sheaf_mpi_groups_t* groups_ = nullptr;
  sheaf_mpi_survey_t* survey_ = nullptr;
  sheaf_mpi_findings_t findings_{};
  Bytes data_;
  Bytes parity_;
};

TEST_F(Parity, EveryPairOfLosses) {
  create(2);
  protect(data_of(rank, kUneven[rank]));
  EXPECT_TRUE(says(examine_without(0, 0), SHEAF_OK));
  for (unsigned lost = 1; lost < 1U << kRanks; ++lost) {
    if (__builtin_popcount(lost) > 2) continue;
    EXPECT_TRUE(says(examine_without(lost, lost), SHEAF_ERR_CORRUPT));
    for (int other = 0; other < kRanks; ++other)
      EXPECT_EQ(findings_.conditions[other], 3 * (lost >> other & 1));
    expect_rebuilt();
  }
}

TEST_F(Parity, EveryShape) {
  for (unsigned m = 1; m < kRanks; ++m) {
    create(m);
    for (const size_t bytes : {kSmall[rank], size_t{0}}) {
      protect(data_of(rank, bytes));
      const unsigned lost = ((1U << m) - 1) << (m % 2);
      EXPECT_TRUE(says(examine_without(lost, lost), SHEAF_ERR_CORRUPT));
      expect_rebuilt();
    }
  }
}

// By docs/parity-format.md alone.
TEST_F(Parity, TheBytesAreAsDocumented) {
  constexpr size_t kK = 4, kPiece = 256 << 10, kHeader = 320, kLargest = kUneven[5];
  create(2);
  protect(data_of(rank, kUneven[rank]));
  std::vector<Bytes> all;
  for (int owner = 0; owner < kRanks; ++owner)
    all.emplace_back(data_of(owner, kUneven[owner])).resize(kLargest + kK);
  sheaf_code_t* code = nullptr;
  must(sheaf_code_create(kK, 2, SHEAF_MATRIX_ISAL_CAUCHY, &code));
  Bytes wanted;
  for (size_t offset = 0; offset < kLargest; offset += kK * kPiece) {
    const size_t piece = std::min(kPiece, (kLargest - offset + kK - 1) / kK);
    for (size_t i = 0; i < 2; ++i) {
      const size_t stripe = (rank + kRanks - i) % kRanks;
      Bytes outputs[2] = {Bytes(piece), Bytes(piece)};
      void* shards[kRanks] = {nullptr, nullptr,           nullptr,
                              nullptr, outputs[0].data(), outputs[1].data()};
      for (size_t j = 0; j < kK; ++j)
        shards[j] = &all[(stripe + 2 + j) % kRanks][offset + j * piece];
      must(sheaf_encode(nullptr, code, shards, piece));
      wanted.insert(wanted.end(), outputs[i].begin(), outputs[i].end());
    }
  }
  sheaf_code_destroy(code);
  EXPECT_TRUE(Bytes(parity_.begin() + kHeader, parity_.end()) == wanted);
  const uint64_t entry[] = {rank | uint64_t{600U + rank} << 32, data_.size(),
                            XXH3_64bits(data_.data(), data_.size()),
                            XXH3_64bits(wanted.data(), wanted.size())};
  EXPECT_EQ(std::memcmp(&parity_[64 + 32 * rank], entry, sizeof entry), 0);
}

TEST_F(Parity, DamageIsFoundByChecksum) {
  create(2);
  protect(data_of(rank, kSmall[rank]));
  const std::function<void(Bytes&)> harms[] = {[](Bytes& bytes) { bytes.back() ^= 1; },
                                               [](Bytes& bytes) { bytes[9] ^= 1; },
                                               [](Bytes& bytes) { bytes.pop_back(); }};
  for (const auto& harm : harms) {
    Bytes data = data_, parity = parity_;
    if (rank == 3) harm(data);
    if (rank == 4) harm(parity);
    const sheaf_mpi_buffer_t seen = view(data);
    EXPECT_TRUE(says(examine(&seen, {view(parity)}), SHEAF_ERR_CORRUPT,
                     "the data of rank 3, and the parity of rank 4"));
    expect_rebuilt();
  }
}

TEST_F(Parity, OneHeaderIsEnoughWhileTheDataIsWhole) {
  create(1);
  protect(data_of(rank, kSmall[rank]));
  EXPECT_TRUE(says(examine_without(0, 0b111011), SHEAF_ERR_CORRUPT));
  expect_rebuilt();
  EXPECT_TRUE(
      says(examine_without(0, 0b111111), SHEAF_ERR_UNRECOVERABLE, "no rank has any parity"));
}

TEST_F(Parity, TooManyLossesAreNamedAndNothingIsWritten) {
  create(2);
  protect(data_of(rank, kSmall[rank]));
  EXPECT_TRUE(says(examine_without(0b010101, 0), SHEAF_ERR_UNRECOVERABLE, "ranks 0, 2, 4"));
  EXPECT_TRUE(says(examine_without(0b100001, 0b000100), SHEAF_ERR_UNRECOVERABLE,
                   "ranks 0, 5, and the parity of rank 2"));
  Bytes data(data_.size()), parity(parity_.size());
  const sheaf_mpi_buffer_t both[] = {view(data), view(parity)};
  EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_ERR_UNRECOVERABLE));
  EXPECT_TRUE(data == Bytes(data.size()) && parity == Bytes(parity.size()));
}

TEST_F(Parity, GroupsSpanNodesAndAreFoundAgainFromTheParity) {
  EXPECT_TRUE(says(create(1, 3, std::to_string(rank / 2).c_str()), SHEAF_OK));
  sheaf_mpi_placement_t placement{};
  placement.size = sizeof placement;
  sheaf_mpi_groups_describe(groups_, &placement);
  EXPECT_EQ(placement.n_groups, 2U);
  EXPECT_EQ(placement.most_on_one_node, 1U);
  EXPECT_EQ(placement.nodes_survived, 1U);
  EXPECT_DOUBLE_EQ(placement.storage, 0.5);
  EXPECT_EQ(std::vector<int>(placement.members, placement.members + placement.n_members),
            (std::vector<int>{rank % 2, 2 + rank % 2, 4 + rank % 2}));
  protect(data_of(rank, kSmall[rank]));
  for (const unsigned lost : {0b000011, 0b001100, 0b110000, 0b100000}) {
    EXPECT_TRUE(says(examine_without(lost, lost), SHEAF_ERR_CORRUPT));
    expect_rebuilt();
  }
  EXPECT_TRUE(
      says(examine_without(0b010111, 0b010111), SHEAF_ERR_UNRECOVERABLE, "data of ranks 0, 2, 4,"));
}

TEST_F(Parity, RunsAreNeverMixed) {
  create(1);
  protect(data_of(rank, 500, 1));
  Bytes old_data = data_, old_parity = parity_;
  protect(data_of(rank, 500, 2));
  const sheaf_mpi_buffer_t older = view(old_data), newer = view(data_);
  EXPECT_TRUE(says(examine(&newer, {view(old_parity), view(parity_)}), SHEAF_OK));
  EXPECT_EQ(findings_.which_parity, 1U);
  EXPECT_TRUE(says(examine(&older, {view(old_parity), view(parity_)}), SHEAF_OK));
  EXPECT_EQ(findings_.which_parity, 0U);
  EXPECT_TRUE(says(examine(rank < 2 ? &older : &newer, {view(rank < 2 ? old_parity : parity_)}),
                   SHEAF_ERR_UNRECOVERABLE, "ranks 0, 1"));
  EXPECT_TRUE(says(examine(rank == 2 ? &older : &newer, {view(rank == 2 ? old_parity : parity_)}),
                   SHEAF_ERR_CORRUPT));
  expect_rebuilt();
}

TEST_F(Parity, ByDefaultANodeMayBeLost) {
  EXPECT_TRUE(says(sheaf_mpi_groups_create(MPI_COMM_WORLD, nullptr, &groups_),
                   SHEAF_ERR_INVALID_ARG, "SHEAF_MPI_SURVIVE_RANKS"));
  EXPECT_TRUE(says(create(1, 0, rank < 4 ? "large" : "small"), SHEAF_OK));
  protect(data_of(rank, kUneven[rank]));
  for (const unsigned lost : {0b001111, 0b110000}) {
    EXPECT_TRUE(says(examine_without(lost, lost), SHEAF_ERR_CORRUPT));
    expect_rebuilt();
  }
}

TEST_F(Parity, ARunFollowsOneFromAClockThatWasAhead) {
  create(1);
  protect(data_of(rank, 500));
  uint64_t ahead = 0, next = 0;
  parity_[24 + 7] += 1;
  const uint64_t checksum = XXH3_64bits(parity_.data(), 312);
  std::memcpy(&parity_[312], &checksum, 8);
  sheaf_mpi_buffer_t parity = view(parity_);
  if (rank == 4) sheaf_mpi_parity_run(&parity, &ahead);
  protect(data_of(rank, 500));
  parity = view(parity_);
  sheaf_mpi_parity_run(&parity, &next);
  EXPECT_EQ(ahead != 0, rank == 4);
  EXPECT_GT(next, ahead);
}

TEST_F(Parity, WhatFollowsTheParityIsIgnored) {
  create(1);
  protect(data_of(rank, kSmall[rank]));
  if (rank != 3) parity_.resize(parity_.size() + 100, 1);
  EXPECT_TRUE(says(examine_without(0b001000, 0b001000), SHEAF_ERR_CORRUPT));
  EXPECT_EQ(findings_.format_version, 3U);
  expect_rebuilt();
}

// Each process keeps its buffers, and gets another rank.
TEST_F(Parity, RenumberedRanksFindTheirOwn) {
  create(1);
  protect(data_of(rank, kUneven[rank]));
  Random random(7);
  int now[kRanks] = {0, 1, 2, 3, 4, 5};
  for (int lost = -1; lost < kRanks; ++lost) {
    std::shuffle(now, now + kRanks, random);
    const int own = now[rank];
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, own, &comm);
    const sheaf_mpi_buffer_t held[] = {view(data_), view(parity_)};
    const size_t n = rank == lost ? 0 : 1;
    const sheaf_mpi_holdings_t holdings{sizeof holdings, held, n, n, held + 1, n, n};
    EXPECT_TRUE(says(search(holdings, comm), SHEAF_ERR_CORRUPT, "moved: the data of rank"));
    EXPECT_EQ(findings_.conditions[rank], rank == lost ? 3 : own == rank ? 0 : 24);
    EXPECT_TRUE(n == 0 || (findings_.data_owners[0] == rank && findings_.parity_owners[0] == rank));
    EXPECT_EQ(findings_.most_on_one_node, size_t{kRanks});

    const bool stays = findings_.conditions[own] == 0;
    Bytes data = stays ? data_ : Bytes(findings_.data_bytes);
    Bytes parity = stays ? parity_ : Bytes(findings_.parity_bytes);
    const sheaf_mpi_buffer_t both[] = {view(data), view(parity)};
    EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_OK));
    EXPECT_TRUE(data == data_of(own, kUneven[own]));
    EXPECT_TRUE(says(examine(both, {both[1]}, comm), SHEAF_OK));
    MPI_Comm_free(&comm);
  }
}

TEST_F(Parity, AMoveRefusesWhatWouldLoseData) {
  create(1);
  protect(data_of(rank, 500));
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  const sheaf_mpi_buffer_t held[] = {view(data_), view(parity_)};
  sheaf_mpi_holdings_t holdings{sizeof holdings, held, 1, 2, held + 1, 1, 1};
  EXPECT_TRUE(says(search(holdings, reversed), SHEAF_ERR_INVALID_ARG, "more data is in place"));
  holdings.n_data_in_place = 1;
  EXPECT_TRUE(says(examine(held, {held[1]}, reversed), SHEAF_ERR_INVALID_ARG, "belongs to rank 5"));
  EXPECT_TRUE(says(search(holdings, reversed), SHEAF_ERR_CORRUPT));
  EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, held, held + 1), SHEAF_ERR_INVALID_ARG, "overlaps"));
  EXPECT_TRUE(data_ == data_of(rank, 500));

  Bytes data(data_.size()), parity(parity_.size());
  const sheaf_mpi_buffer_t both[] = {view(data), view(parity)};
  if (rank == 2) data_[9] ^= 1;
  EXPECT_TRUE(
      says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_ERR_CORRUPT, "what rank 3 had"));
  MPI_Comm_free(&reversed);
}

TEST_F(Parity, AChangeAfterTheSurveyIsCaught) {
  create(1);
  protect(data_of(rank, 500));
  examine_without(1, 1);
  if (rank == 3) data_[0] ^= 1;
  const sheaf_mpi_buffer_t both[] = {view(data_), view(parity_)};
  EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_ERR_CORRUPT, "has changed"));
}

TEST_F(Parity, DeviceMemoryIsStaged) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = SHEAF_CUDA;
  sheaf_executor_t* ex = nullptr;
  must(sheaf_executor_create(&params, &ex));
  create(2);
  prepare(data_of(rank, kUneven[rank]));
  sheaf_mpi_buffer_t both[] = {view(data_), view(parity_)};
  const auto upload = [&](sheaf_mpi_buffer_t& buffer, const Bytes& bytes) {
    must(sheaf_mem_copy(ex, buffer.memory, bytes.data(), bytes.size()));
  };
  for (sheaf_mpi_buffer_t& buffer : both)
    must(sheaf_mem_alloc(buffer.executor = ex, buffer.bytes, &buffer.memory));
  upload(both[0], data_);
  EXPECT_TRUE(says(sheaf_mpi_protect(groups_, both, 600 + rank, both + 1), SHEAF_OK));
  must(sheaf_mem_copy(ex, parity_.data(), both[1].memory, parity_.size()));
  if (rank % 5 == 0) upload(both[0], Bytes(data_.size()));
  EXPECT_TRUE(says(examine(both, {both[1]}), SHEAF_ERR_CORRUPT, "the data of ranks 0, 5"));
  EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, both, both + 1), SHEAF_OK));
  EXPECT_TRUE(says(examine(both, {both[1]}), SHEAF_OK));
  examine_without(0b001001, 0b001001);
  expect_rebuilt();
  for (const sheaf_mpi_buffer_t& buffer : both) must(sheaf_mem_free(ex, buffer.memory));
  must(sheaf_executor_destroy(ex));
}

TEST_F(Parity, AFailureOnOneRankStopsAllWithItsMessage) {
  create(5);
  size_t reads = 0;
  sheaf_mpi_buffer_t data{sizeof data, uint64_t{1} << 40, {}, {}, {}, {}, &reads, "the endless"},
      parity = data;
  data.read = [](void* count, uint64_t, void*, size_t) {
    return ++*static_cast<size_t*>(count) == 3 && rank == 4 ? EIO : 0;
  };
  parity.write = [](void*, uint64_t offset, const void*, size_t) {
    return offset == 0 ? EPERM : 0;
  };
  sheaf_mpi_parity_size(groups_, data.bytes, &parity.bytes);
  EXPECT_TRUE(says(sheaf_mpi_protect(groups_, &data, 0, &parity), SHEAF_ERR_IO,
                   "rank 4: cannot read the endless: Input/output error"));
  EXPECT_LT(reads, 100U);
}

TEST_F(Parity, BadArgumentsOnOneRankReachAll) {
  constexpr sheaf_status_t kBad = SHEAF_ERR_INVALID_ARG;
  EXPECT_TRUE(says(create(6), kBad, "less than the number of ranks, 6"));
  EXPECT_TRUE(says(create(3, 3), kBad, "less than the group size, 3"));
  EXPECT_TRUE(says(create(1, 129), kBad, "from 2 to 128"));
  EXPECT_TRUE(says(create(rank == 1 ? 2 : 1), kBad, "the same on every rank"));
  EXPECT_TRUE(says(create(1, 0, nullptr, MPI_COMM_NULL), kBad, "intracommunicator"));
  create(1);
  protect(data_of(rank, 500));
  const std::pair<std::function<void(sheaf_mpi_buffer_t*)>, const char*> faults[] = {
      {[](auto* both) { both[0].size = 8; }, "rank 2: data->size is 8"},
      {[](auto* both) { both[0].memory = nullptr; }, "rank 2: data has neither memory nor a read"},
      {[](auto* both) { both[0].bytes = UINT64_MAX; }, "too many"},
      {[](auto* both) { both[0].memory = both[1].memory; }, "overlap"},
      {[](auto* both) { --both[1].bytes; }, "rank 2: parity has 419 bytes, and must have 420"}};
  const Bytes before = parity_;
  for (const auto& [plant, words] : faults) {
    sheaf_mpi_buffer_t both[] = {view(data_), view(parity_)};
    if (rank == 2) plant(both);
    EXPECT_TRUE(says(sheaf_mpi_protect(groups_, both, 0, both + 1), kBad, words));
  }
  EXPECT_TRUE(parity_ == before);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 3, rank, &half);
  EXPECT_TRUE(
      says(examine(nullptr, {view(parity_)}, half), kBad, "a job of 6 ranks, and this one has 3"));
  MPI_Comm_free(&half);

  if (rank == 5) {
    parity_[8] = 4;
    const uint64_t checksum = XXH3_64bits(parity_.data(), 16);
    std::memcpy(&parity_[16], &checksum, 8);
  }
  EXPECT_TRUE(
      says(examine_without(0, 0), SHEAF_ERR_UNSUPPORTED, "rank 5: parity has format version 4"));
}

// Pages that are only read stay unallocated, so this takes about 2.7 GiB.
TEST_F(Parity, BeyondTwoGibibytes) {
  create(1);
  const size_t bytes = rank == 2 ? (size_t{1} << 31) + 4321 : kSmall[rank];
  const std::unique_ptr<uint8_t, decltype(&std::free)> memory(
      static_cast<uint8_t*>(std::calloc(bytes + 1, 1)), std::free);
  for (size_t at = 0; at < bytes; at += bytes / 50 + 1)
    memory.get()[bytes - 1 - at] = static_cast<uint8_t>(at | 1);
  sheaf_mpi_buffer_t data{sizeof data, bytes, memory.get(), {}, {}, {}, memory.get(), {}};
  uint64_t parity_bytes = 0;
  sheaf_mpi_parity_size(groups_, bytes, &parity_bytes);
  parity_.resize(parity_bytes);
  const sheaf_mpi_buffer_t parity = view(parity_);
  EXPECT_TRUE(says(sheaf_mpi_protect(groups_, &data, 0, &parity), SHEAF_OK));
  EXPECT_TRUE(says(examine(rank == 2 ? nullptr : &data, {parity}), SHEAF_ERR_CORRUPT));
  EXPECT_EQ(findings_.data_bytes, bytes);
  if (rank == 2) data.memory = nullptr;
  data.write = [](void* wanted, uint64_t offset, const void* from, size_t count) {
    return std::memcmp(static_cast<uint8_t*>(wanted) + offset, from, count) == 0 ? 0 : EILSEQ;
  };
  EXPECT_TRUE(says(sheaf_mpi_rebuild(survey_, &data, &parity), SHEAF_OK));
}

}  // namespace
}  // namespace sheaf::test
