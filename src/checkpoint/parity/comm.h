// Communicators, and failures that every rank learns of, which are thrown.
#pragma once

#include <mpi.h>
#include <sheaf/sheaf.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sheaf::checkpoint {

struct Failure : std::runtime_error {
  Failure(sheaf_status_t status, const std::string& message)
      : runtime_error(message), status(status) {}
  sheaf_status_t status;
};

inline void must(sheaf_status_t status) {
  if (status != SHEAF_OK) throw Failure(status, sheaf_last_error());
}

[[noreturn]] inline void refuse(const std::string& why) {
  throw Failure(SHEAF_ERR_INVALID_ARG, why);
}

// Only a communicator whose errors return gets here, and then no agreement is possible.
struct MpiFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void must_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw MpiFailure(std::string("MPI failed: ") + text);
}

// A rank's first failure, kept while it goes on taking part, so that no other rank hangs.
class Outcome {
 public:
  // Does nothing after a failure.
  template <class Step>
  void attempt(Step step) {
    try {
      if (is_good()) step();
    } catch (const Failure& failure) {
      status_ = failure.status;
      message_ = failure.what();
    } catch (const std::bad_alloc&) {
      status_ = SHEAF_ERR_NO_MEMORY;
      message_ = "out of memory";
    }
  }

  void rethrow() const {
    if (!is_good()) throw Failure(status_, message_);
  }

  bool is_good() const { return status_ == SHEAF_OK; }
  sheaf_status_t status() const { return status_; }
  const std::string& message() const { return message_; }

 private:
  sheaf_status_t status_ = SHEAF_OK;
  std::string message_;
};

// For a message that holds an array.
template <class Plain>
std::string as_bytes(const std::vector<Plain>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Plain)};
}
template <class Plain>
std::vector<Plain> from_bytes(const std::string& bytes) {
  std::vector<Plain> items(bytes.size() / sizeof(Plain));
  bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
  return items;
}

// A communicator of our own, whose messages cannot meet the application's.
class Comm {
 public:
  Comm() = default;
  explicit Comm(MPI_Comm original) {
    adopt([&] { return MPI_Comm_dup(original, &comm_); });
  }
  Comm(Comm&& other) noexcept { *this = std::move(other); }
  Comm& operator=(Comm&& other) noexcept {
    std::swap(comm_, other.comm_);
    rank_ = other.rank_;
    size_ = other.size_;
    return *this;
  }
  ~Comm() {
    int is_finalized = 0;
    MPI_Finalized(&is_finalized);
    if (comm_ != MPI_COMM_NULL && is_finalized == 0) MPI_Comm_free(&comm_);
  }

  MPI_Comm get() const { return comm_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  // The ranks keep their order. A negative colour gives a communicator of size 0.
  Comm split(int colour) const {
    Comm part;
    part.adopt([&] {
      return MPI_Comm_split(comm_, colour < 0 ? MPI_UNDEFINED : colour, rank_, &part.comm_);
    });
    return part;
  }
  // Not MPI's shared-memory domain, which a setting can shrink to one rank. The boot's identity
  // tells apart machines that have one name.
  Comm this_machine() const {
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    must_mpi(MPI_Get_processor_name(name, &length));
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return split_by(std::hash<std::string>{}(boot + name));
  }
  // The ranks that give the same key.
  Comm split_by(uint64_t key) const {
    const std::vector<uint64_t> all = gather(key);
    return split(static_cast<int>(std::find(all.begin(), all.end(), key) - all.begin()));
  }

  // Signed, since some MPIs have compared unsigned values as signed.
  int64_t reduce(int64_t value, MPI_Op op) const {
    must_mpi(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, comm_));
    return value;
  }
  // The lowest rank on which that holds, or size().
  int first_where(bool holds) const {
    return static_cast<int>(reduce(holds ? rank_ : size_, MPI_MIN));
  }
  bool any(bool holds) const { return first_where(holds) != size_; }

  template <class Plain>
  std::vector<Plain> gather(const Plain& own) const {
    std::vector<Plain> all(size_);
    must_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, comm_));
    return all;
  }

  std::vector<int> ranks_where(bool holds) const {
    const std::vector<char> all = gather(static_cast<char>(holds));
    std::vector<int> ranks;
    for (int rank = 0; rank < size_; ++rank) {
      if (all[rank] != 0) ranks.push_back(rank);
    }
    return ranks;
  }

  std::string broadcast(std::string bytes, int root) const {
    int length = static_cast<int>(bytes.size());
    must_mpi(MPI_Bcast(&length, 1, MPI_INT, root, comm_));
    bytes.resize(length);
    must_mpi(MPI_Bcast(bytes.data(), length, MPI_BYTE, root, comm_));
    return bytes;
  }

  // Calls `visit(rank, bytes)` for each rank that gives any, in the order of the ranks.
  template <class Visit>
  void share(const std::string& bytes, Visit visit) const {
    for (const int rank : ranks_where(!bytes.empty()))
      visit(rank, broadcast(rank == rank_ ? bytes : "", rank));
  }

  // Sends each message to its rank, and returns the one from `source`, unless that is negative.
  std::string deliver(const std::vector<std::pair<int, std::string>>& messages, int source) const {
    std::vector<MPI_Request> requests;
    for (const auto& [rank, bytes] : messages) {
      must_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, 0, comm_,
                         &requests.emplace_back()));
    }
    std::string received;
    if (source >= 0) {
      MPI_Status status;
      int length = 0;
      must_mpi(MPI_Probe(source, 0, comm_, &status));
      must_mpi(MPI_Get_count(&status, MPI_BYTE, &length));
      received.resize(length);
      must_mpi(MPI_Recv(received.data(), length, MPI_BYTE, source, 0, comm_, MPI_STATUS_IGNORE));
    }
    must_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
    return received;
  }

  // One rank at a time runs its step, which must not throw.
  template <class Step>
  void in_turn(Step step) const {
    for (int rank = 0; rank < size_; ++rank) {
      if (rank == rank_) step();
      must_mpi(MPI_Barrier(comm_));
    }
  }

  // If any rank has failed, all throw the failure of the lowest.
  void agree(const Outcome& outcome) const {
    const int first = first_where(!outcome.is_good());
    if (first == size_) return;
    const auto status =
        static_cast<sheaf_status_t>(reduce(rank_ == first ? outcome.status() : 0, MPI_MIN));
    throw Failure(status,
                  "rank " + std::to_string(first) + ": " + broadcast(outcome.message(), first));
  }
  // For a step that makes no MPI call.
  template <class Step>
  void together(Step step) const {
    Outcome outcome;
    outcome.attempt(step);
    agree(outcome);
  }

 private:
  template <class Create>
  void adopt(Create create) {
    must_mpi(create());
    if (comm_ == MPI_COMM_NULL) return;
    must_mpi(MPI_Comm_rank(comm_, &rank_));
    must_mpi(MPI_Comm_size(comm_, &size_));
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

// Such as "rank 3" or "ranks 0, 2, 5". Empty for none.
inline std::string name_ranks(const std::vector<int>& ranks) {
  constexpr size_t kMaxNamed = 200;
  std::string list;
  for (size_t i = 0; i < std::min(ranks.size(), kMaxNamed); ++i)
    list += (i > 0 ? ", " : ranks.size() == 1 ? "rank " : "ranks ") + std::to_string(ranks[i]);
  if (ranks.size() > kMaxNamed)
    list += " and " + std::to_string(ranks.size() - kMaxNamed) + " more";
  return list;
}

}  // namespace sheaf::checkpoint
