// How ranks become a group. Each makes both exchanges whatever has failed, so that none waits for
// ever, and all learn the cause.
#include <cstdio>
#include <numeric>
#include <utility>

#include "core/cancellation.h"
#include "group/channel.h"

namespace sheaf::group {
namespace {

// What a rank says in each exchange. Its size must be the same in every release.
struct Greeting {
  uint32_t version;
  uint32_t rank;
  uint32_t ranks;
  Status status;
  Invitation invitation;  // from rank 0
  char message[200];
};
static_assert(sizeof(Greeting) == 256);

// Every rank comes to the same answer here, but for the status that a failed rank keeps.
Status check_greetings(const Greeting* all, const sheaf_group_params_t& params) {
  for (unsigned rank = 0; rank < params.ranks; ++rank) {
    const Greeting& given = all[rank];
    if (given.version != SHEAF_VERSION && given.version != 0) {
      return fail(SHEAF_ERR_UNSUPPORTED, "rank %u has version %u of Sheaf, and rank %u has %d",
                  rank, given.version, params.rank, SHEAF_VERSION);
    }
    if (given.status != SHEAF_OK) {
      const Status status = given.status == SHEAF_ERR_UNSUPPORTED ? given.status : SHEAF_ERR_PEER;
      return fail(status, "on rank %u: %.200s", rank, given.message);
    }
    if (given.rank != rank || given.ranks != params.ranks) {
      return fail(SHEAF_ERR_INVALID_ARG,
                  "exchange gave rank %u of %u in the place of rank %u of %u", given.rank,
                  given.ranks, rank, params.ranks);
    }
  }
  return SHEAF_OK;
}

void offer_cpus(Preamble& preamble) {
  cpu_set_t own;
  const bool is_known = sched_getaffinity(0, sizeof own, &own) == 0;  // not with more CPUs than fit
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!is_known || CPU_ISSET(cpu, &own))
      preamble.may_use_cpu[cpu].store(1, std::memory_order_relaxed);
  }
}

unsigned count_cpus(const Preamble& preamble) {
  return std::accumulate(std::begin(preamble.may_use_cpu), std::end(preamble.may_use_cpu), 0U);
}

}  // namespace

// Gives this rank's own failure, or else any other's. `storage` suits the largest group, in case
// the ranks differ on their number.
Status Channel::agree(Status own, Invitation* invitation, std::vector<uint8_t>* storage) const {
  KeptFailure failure;
  failure.keep(own);
  Greeting mine{SHEAF_VERSION, rank(), ranks(), own, *invitation, ""};
  if (own != SHEAF_OK) std::snprintf(mine.message, sizeof mine.message, "%.199s", message_buffer());
  if (ranks() == 1) return own;
  const int result = params_.exchange(&mine, storage->data(), sizeof mine, params_.context);
  SHEAF_TRY(failure.report());
  if (result != 0) return fail(SHEAF_ERR_IO, "exchange returned %d", result);
  const auto* all = reinterpret_cast<const Greeting*>(storage->data());
  *invitation = all[0].invitation;
  return check_greetings(all, params_);
}

Status Channel::set_up(const Invitation& invitation) {
  if (rank() != 0) SHEAF_TRY(memory_.open(invitation));
  SHEAF_TRY(memory_.map(layout_, rank()));
  offer_cpus(preamble());
  for (Step step = kFirstStep - kSlots; step != kFirstStep; ++step)
    group::post(header(rank(), step).flag, step);
  return SHEAF_OK;
}

Status Channel::join(const sheaf_group_params_t& params, Status refusal) {
  const NoCancellation no_cancellation;
  params_ = params;
  layout_ = Layout(ranks());
  sources_.resize(ranks());
  std::vector<uint8_t> storage(ranks() > 1 ? SHEAF_MAX_GROUP_RANKS * sizeof(Greeting) : 0);
  Invitation invitation{};
  Status status =
      refusal == SHEAF_OK && rank() == 0 ? memory_.create(layout_, &invitation) : refusal;
  status = agree(status, &invitation, &storage);
  if (status == SHEAF_OK) status = set_up(invitation);
  status = agree(status, &invitation, &storage);
  if (status != SHEAF_OK)
    return memory_.base() == nullptr ? status : give_up(status, SHEAF_ERR_PEER, "could not join: ");

  // The last exchange may have failed on some rank alone, and this barrier finds that out. It has
  // no timeout, which could part the ranks again.
  const int timeout_ms = std::exchange(params_.timeout_ms, 0);
  SHEAF_TRY(begin({Collective::kBarrier}, {}, true));
  post();
  SHEAF_TRY(receive_all());
  params_.timeout_ms = timeout_ms;
  is_crowded_ = count_cpus(preamble()) < ranks();
  if (rank() == 0) memory_.close_to_others();
  return SHEAF_OK;
}

}  // namespace sheaf::group
