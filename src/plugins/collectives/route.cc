// Serves one of MPI's blocking reductions as a whole, or leaves it to the MPI. This is compiled
// once for each MPI's ABI.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <exception>
#include <vector>

#include "communicator.h"
#include "gpu_memory.h"
#include "plugins/report.h"

namespace sheaf::collectives {
namespace {

plugins::Tally tally(kRoute, "the MPI");

template <class Handle>
Handle as(sheaf_handle_t word) {
  return (Handle)word;  // NOLINT(performance-no-int-to-ptr): an int or a pointer, by the ABI
}

// Other MPIs share these sonames, and have not been tried.
bool is_known_mpi() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  int major = 0;
  int minor = 0;
  PMPI_Get_library_version(version, &length);
  // NOLINTBEGIN(cert-err34-c,bugprone-unchecked-string-to-number-conversion)
  if (std::sscanf(version, "MPICH Version: %d", &major) == 1 && (major == 4 || major == 5))
    return true;
  if (std::sscanf(version, "Open MPI v%d.%d", &major, &minor) == 2 &&
      (major == 5 || (major == 4 && minor == 1)))
    return true;
  // NOLINTEND(cert-err34-c,bugprone-unchecked-string-to-number-conversion)
  plugins::say(kRoute, "left to the MPI, since Sheaf knows Open MPI 4.1 and 5, and MPICH 4 and 5");
  return false;
}

// True from the first reduction until MPI_Finalize begins. It spares each call two questions.
std::atomic<bool> is_surely_running{false};

// MPI_Finalize deletes the attributes of MPI_COMM_SELF before all else.
bool start() {
  if (plugins::find_choice("SHEAF_REPORT") == plugins::Choice::kYes) tally.start();
  const auto note_end = [](MPI_Comm, int, void*, void*) {
    is_surely_running = false;
    return MPI_SUCCESS;
  };
  if (!is_known_mpi()) return false;
  int key = MPI_KEYVAL_INVALID;
  is_surely_running =
      PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_end, &key, nullptr) == MPI_SUCCESS &&
      PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr) == MPI_SUCCESS;
  return true;
}

// With sessions alone, MPI may stop and start again, and reuse handles without telling us.
[[gnu::noinline]] bool is_running() {
  int has_started = 0;
  int has_ended = 0;
  PMPI_Initialized(&has_started);
  PMPI_Finalized(&has_ended);
  if (has_started == 0 || has_ended != 0) return false;
  static const bool is_usable = start();
  return is_usable;
}

// Gives false for counts that the MPI is to refuse, or if there is nothing to do.
bool divide(const sheaf_call_t& call, const Communicator& communicator, Request* request) {
  if (call.collective == kReduceScatter && call.counts == nullptr && call.large_counts == nullptr)
    return false;
  thread_local size_t counts[SHEAF_MAX_GROUP_RANKS];
  request->counts = counts;
  request->count = 0;
  for (unsigned rank = 0; rank < communicator.ranks(); ++rank) {
    const int64_t count = call.counts != nullptr         ? call.counts[rank]
                          : call.large_counts != nullptr ? call.large_counts[rank]
                                                         : call.count;
    if (rank == communicator.rank()) request->first = request->count;
    if (count < 0 || __builtin_add_overflow(request->count, count, &request->count)) return false;
    counts[rank] = count;
  }
  request->received = counts[communicator.rank()];
  return request->count != 0;
}

// Gives false for arguments that the MPI is to refuse, as it does with no word to the other ranks.
bool describe(const sheaf_call_t& call, const Communicator& communicator, Request* request) {
  const bool is_in_place = call.send == MPI_IN_PLACE;
  request->src = is_in_place ? call.receive : call.send;
  if (call.collective == kReduce) {
    if (request->root >= communicator.ranks()) return false;
    if (request->root != communicator.rank()) request->received = 0;
    if (is_in_place && request->received == 0) return false;
  } else if (call.collective != kAllreduce && !divide(call, communicator, request)) {
    return false;
  }
  if (request->received == 0) request->dst = nullptr;
  return request->src != nullptr && request->src != MPI_IN_PLACE &&
         request->count <= PTRDIFF_MAX / 16 &&
         (request->received == 0 || (call.receive != nullptr && call.receive != MPI_IN_PLACE));
}

// A buffer's alignment may differ between ranks, so it cannot send a call to the MPI.
void reduce_through_copy(Communicator& communicator, const Request& request) {
  const Operation& operation = *request.operation;
  std::vector<char> copy(request.count * operation.extent);
  operation.copy(copy.data(), request.src, request.count);
  Request in_place = request;
  in_place.src = in_place.dst = copy.data();
  communicator.reduce(in_place);
  operation.copy(request.dst, copy.data(), request.received);
}

bool needs_copy(const Request& request) {
  const Operation& operation = *request.operation;
  const auto src = reinterpret_cast<uintptr_t>(request.src);
  const auto dst = reinterpret_cast<uintptr_t>(request.dst);
  const bool overlaps_in_part = dst != src && dst < src + request.count * operation.extent &&
                                src < dst + request.received * operation.extent;
  return ((src | dst) & (operation.alignment - 1)) != 0 || operation.value_bytes != 0 ||
         overlaps_in_part;
}

// Sets `communicator` before anything can fail on it.
bool serve(const sheaf_call_t& call, Communicator*& communicator) {
  const auto handle = as<MPI_Comm>(call.communicator);
  if (!is_surely_running.load(std::memory_order_relaxed) && !is_running()) return false;
  if (handle == MPI_COMM_NULL || (call.collective != kReduceScatter && call.count <= 0))
    return false;
  const Operation* operation = find_operation(as<MPI_Datatype>(call.datatype), as<MPI_Op>(call.op));
  if (operation == nullptr || (communicator = Communicator::find(handle)) == nullptr) return false;
  const auto count = static_cast<size_t>(call.count);
  Request request{call.collective, operation, nullptr, call.receive,
                  count,           0,         count,   static_cast<unsigned>(call.root),
                  nullptr};
  if (!describe(call, *communicator, &request)) return false;
  if (communicator->may_meet_gpu_memory() &&
      !communicator->holds_on_all_ranks(is_host_memory(request.src) &&
                                        (request.received == 0 || is_host_memory(request.dst))))
    return false;
  needs_copy(request) ? reduce_through_copy(*communicator, request) : communicator->reduce(request);
  tally.add_own(request.count * operation->extent);
  return true;
}

[[gnu::destructor]] void report() { tally.report_unless_idle(); }

bool serve_or_report(const sheaf_call_t* call, int* result) {
  Communicator* communicator = nullptr;
  try {
    *result = MPI_SUCCESS;
    if (serve(*call, communicator)) return true;
    tally.add_passed();
    return false;
  } catch (const std::exception& error) {
    plugins::say(kRoute, error.what());
  }
  if (communicator != nullptr) communicator->give_up();
  *result = MPI_ERR_OTHER;
  PMPI_Comm_call_errhandler(as<MPI_Comm>(call->communicator), *result);
  return true;
}

}  // namespace

extern "C" SHEAF_API const sheaf_route_t sheaf_route{serve_or_report, Communicator::free_through};

}  // namespace sheaf::collectives
