// What Sheaf keeps for one of the program's communicators, and how it reduces there.
#pragma once

#include "call.h"
#include "operations.h"

namespace sheaf::collectives {

constexpr char kRoute[] = "MPI collectives";

// One rank's part in a reduction, in elements.
struct Request {
  sheaf_collective_t collective;
  const Operation* operation;
  const void* src;
  void* dst;
  size_t count;  // of src
  size_t first;  // the part of the result that dst gets
  size_t received;
  unsigned root;
  const size_t* counts;  // of a reduce-scatter
};

class Communicator {
 public:
  // Gives nullptr if the communicator stays with the MPI. The first call for each is collective.
  static Communicator* find(MPI_Comm handle);

  // An attribute's callback may reduce on a communicator that is being freed, and the MPI gets that
  // call. Sheaf's own attribute may be gone by then, and a new one would never be deleted.
  static int free_through(sheaf_free_t next, void* handle);

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { leave_group(); }

  unsigned rank() const { return rank_; }
  unsigned ranks() const { return ranks_; }
  bool may_meet_gpu_memory() const { return may_meet_gpu_memory_; }

  // The buffers are aligned host memory. A failure throws.
  void reduce(const Request& request);
  // Collective.
  bool holds_on_all_ranks(bool condition);
  // After a failure, so that no peer waits for this rank.
  void give_up();

 private:
  enum class Way { kLeftToMpi, kGroup, kGather, kFailed };

  explicit Communicator(MPI_Comm handle);
  bool is_eligible() const;
  void wait_for_peers() const;
  void join_group();
  void leave_group();
  sheaf_status_t reduce_in_group(const Request& request);
  sheaf_status_t reduce_by_gathering(const Request& request) const;

  MPI_Comm handle_;
  int rank_ = 0;
  int ranks_ = 0;
  int probed_tag_ = 0;
  Way way_ = Way::kLeftToMpi;
  bool may_meet_gpu_memory_ = false;
  size_t work_until_group_ = 0;  // 0 once that has been tried
  sheaf_group_t* group_ = nullptr;
};

}  // namespace sheaf::collectives
