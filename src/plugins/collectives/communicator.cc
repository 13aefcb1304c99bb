// Every rank must take the same way, so each choice here follows from what all of them know.
#include "communicator.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "gpu_memory.h"
#include "plugins/report.h"

namespace sheaf::collectives {
namespace {

// This bounds a process's memory and descriptors. Further communicators get the same bits by
// gathering.
constexpr int kMaxGroups = 32;
constexpr size_t kGatherBytes = 1 << 20;
// A group costs as much as hundreds of short calls, and many communicators make only a few. So they
// gather until they have done this much work, in bytes, with each call counting for some too.
constexpr size_t kWorkForAGroup = 1 << 20;
constexpr size_t kWorkOfACall = 4 << 10;
constexpr int kTags = 32768;  // as every MPI allows

std::atomic<int> groups{0};
// An MPI reuses the handle of a communicator that was freed.
std::atomic<uint64_t> communicators_freed{0};

// MPI has called the error handler already.
void check(int code) {
  if (code != MPI_SUCCESS) throw std::runtime_error("one of Sheaf's own MPI calls failed");
}

Request conjunction_of(bool* condition) {  // NOLINT(readability-non-const-parameter)
  static constexpr Operation kAnd{SHEAF_UINT8, SHEAF_LAND, 1, 1, 0, 0};
  return {kAllreduce, &kAnd, condition, condition, 1, 0, 1, 0, nullptr};
}

struct Process {
  uint64_t machine;
  uint64_t has_gpu_driver;
};

// Processes that differ in this cannot share a group.
uint64_t machine_id() {
  static const uint64_t id = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code ignored;
    return std::hash<std::string>()(
        boot + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).native());
  }();
  return id;
}

int make_key() {
  const auto forget = [](MPI_Comm, int, void* value, void*) {
    ++communicators_freed;
    delete static_cast<Communicator*>(value);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr));
  return key;
}

// One callback may free another communicator.
struct Freeing {
  MPI_Comm handle;
  const Freeing* outer;
};
thread_local const Freeing* freeing = nullptr;

}  // namespace

int Communicator::free_through(sheaf_free_t next, void* handle) {
  if (handle == nullptr) return next(handle);
  const Freeing now{*static_cast<MPI_Comm*>(handle), freeing};
  freeing = &now;
  const int result = next(handle);
  freeing = now.outer;
  return result;
}

Communicator* Communicator::find(MPI_Comm handle) {
  for (const Freeing* each = freeing; each != nullptr; each = each->outer) {
    if (each->handle == handle) return nullptr;
  }
  struct Found {
    MPI_Comm handle;
    uint64_t freed;
    Communicator* communicator;
  };
  thread_local Found last{};
  const uint64_t freed = communicators_freed.load(std::memory_order_acquire);
  if (last.communicator == nullptr || last.handle != handle || last.freed != freed) {
    static const int key = make_key();
    Communicator* known = nullptr;
    int is_known = 0;
    check(PMPI_Comm_get_attr(handle, key, static_cast<void*>(&known), &is_known));
    if (is_known == 0) {
      std::unique_ptr<Communicator> made(new Communicator(handle));
      check(PMPI_Comm_set_attr(handle, key, made.get()));
      known = made.release();
    }
    last = {handle, freed, known};
  }
  return last.communicator->way_ != Way::kLeftToMpi ? last.communicator : nullptr;
}

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  check(PMPI_Comm_rank(handle, &rank_));
  check(PMPI_Comm_size(handle, &ranks_));
  if (!is_eligible()) return;
  wait_for_peers();
  const Process own{machine_id(), has_gpu_driver() ? 1U : 0U};
  std::vector<Process> all(ranks_);
  check(PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, handle));
  for (const Process& process : all) {
    if (process.machine != own.machine) return;
    may_meet_gpu_memory_ |= process.has_gpu_driver != 0;
  }
  way_ = Way::kGather;
  work_until_group_ = handle == MPI_COMM_WORLD ? 1 : kWorkForAGroup;
}

// Processes that were spawned or connected need not have Sheaf.
bool Communicator::is_eligible() const {
  int is_inter = 0;
  check(PMPI_Comm_test_inter(handle_, &is_inter));
  if (is_inter != 0 || ranks_ == 1 || ranks_ > SHEAF_MAX_GROUP_RANKS) return false;
  std::vector<int> here(ranks_);
  std::vector<int> in_world(ranks_);
  std::iota(here.begin(), here.end(), 0);
  MPI_Group members = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check(PMPI_Comm_group(handle_, &members));
  check(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  check(PMPI_Group_translate_ranks(members, ranks_, here.data(), world, in_world.data()));
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);
  return std::count(in_world.begin(), in_world.end(), MPI_UNDEFINED) == 0;
}

// A nonblocking collective never matches the blocking one that a rank without Sheaf is making. Such
// a rank looks just like a late one, so this warns and waits on.
void Communicator::wait_for_peers() const {
  static std::atomic<bool> has_warned{false};
  // Each rank waits longer than the one before, so that a large job prints few lines.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20 + rank_);
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Ibarrier(handle_, &request));
  for (int is_done = 0;; std::this_thread::yield()) {
    check(PMPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    if (is_done != 0) return;
    if (std::chrono::steady_clock::now() < deadline || has_warned.exchange(true)) continue;
    plugins::say(kRoute,
                 "still waiting for the other ranks at a communicator's first reduction. They will "
                 "never come unless all were started through sheaf_run, with the same options");
  }
}

// It fails on all ranks or on none, and they then go on gathering.
void Communicator::join_group() {
  bool has_room = groups < kMaxGroups;
  reduce_by_gathering(conjunction_of(&has_room));
  if (!has_room) return;
  sheaf_group_params_t params{};
  params.size = sizeof params;
  params.rank = rank_;
  params.ranks = ranks_;
  params.context = this;
  params.exchange = [](const void* mine, void* all, size_t bytes, void* context) {
    const auto count = static_cast<int>(bytes);
    return PMPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE,
                          static_cast<Communicator*>(context)->handle_);
  };
  params.progress = [](void* context) {
    // A probe that finds a message makes no progress, so each asks for another tag.
    auto& self = *static_cast<Communicator*>(context);
    self.probed_tag_ = (self.probed_tag_ + 1) % kTags;
    int has_message = 0;
    PMPI_Iprobe(MPI_ANY_SOURCE, self.probed_tag_, self.handle_, &has_message, MPI_STATUS_IGNORE);
  };
  if (sheaf_group_create(&params, &group_) != SHEAF_OK) return;
  ++groups;
  way_ = Way::kGroup;
}

void Communicator::leave_group() {
  if (group_ == nullptr) return;
  sheaf_group_destroy(group_);
  group_ = nullptr;
  --groups;
}

void Communicator::give_up() {
  leave_group();
  way_ = Way::kFailed;
}

bool Communicator::holds_on_all_ranks(bool condition) {
  reduce(conjunction_of(&condition));
  return condition;
}

void Communicator::reduce(const Request& request) {
  if (way_ == Way::kFailed)
    throw std::runtime_error("an earlier reduction on this communicator failed");
  if (work_until_group_ != 0) {
    const size_t bytes = std::min(request.count, kWorkForAGroup) * request.operation->extent;
    work_until_group_ -= std::min(work_until_group_, kWorkOfACall + bytes * ranks_);
    if (work_until_group_ == 0) join_group();
  }
  if ((way_ == Way::kGroup ? reduce_in_group(request) : reduce_by_gathering(request)) != SHEAF_OK)
    throw std::runtime_error(sheaf_last_error());
}

sheaf_status_t Communicator::reduce_in_group(const Request& request) {
  const auto [collective, operation, src, dst, count, first, received, root, counts] = request;
  if (collective == kAllreduce)
    return sheaf_group_allreduce(group_, dst, src, count, operation->dtype, operation->op, 1);
  if (collective == kReduce)
    return sheaf_group_reduce(group_, dst, src, count, operation->dtype, operation->op, 1, root);
  return sheaf_group_reduce_scatter(group_, dst, src, counts, operation->dtype, operation->op, 1);
}

// In place, a result overwrites only what has been gathered.
sheaf_status_t Communicator::reduce_by_gathering(const Request& request) const {
  const Operation& operation = *request.operation;
  const size_t step = std::min(request.count, kGatherBytes / ranks_ / operation.extent);
  std::vector<char> all(step * operation.extent * ranks_);
  sheaf_status_t status = SHEAF_OK;
  for (size_t start = 0; start < request.count && status == SHEAF_OK; start += step) {
    const size_t end = std::min(start + step, request.count);
    const auto bytes = static_cast<int>((end - start) * operation.extent);
    check(PMPI_Allgather(static_cast<const char*>(request.src) + start * operation.extent, bytes,
                         MPI_BYTE, all.data(), bytes, MPI_BYTE, handle_));
    const size_t from = std::max(start, request.first);
    const size_t to = std::min(end, request.first + request.received);
    if (from >= to) continue;
    const char* versions = all.data() + (from - start) * operation.extent;
    status = sheaf_reduce_strided(
        nullptr, static_cast<char*>(request.dst) + (from - request.first) * operation.extent,
        versions, versions + bytes, ranks_ - 1, bytes, to - from, operation.dtype, operation.op, 1);
  }
  return status;
}

}  // namespace sheaf::collectives
