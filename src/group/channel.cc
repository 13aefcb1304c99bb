// Waiting for peers, and what happens when they do not come.
#include "group/channel.h"

#include <cstdio>

#include "core/cancellation.h"

namespace sheaf::group {
namespace {

// These outlast a peer's yield. With fewer, two ranks can go on making each other yield.
constexpr int kBusySpins = 512;
// Ranks of one job often arrive a little apart, and a sleep would part them further.
constexpr Duration kYieldTime = std::chrono::milliseconds(2);
// A wait looks into its peers' state after the first of these, and asks the kernel after the
// second.
constexpr Duration kCheckInterval = std::chrono::microseconds(200);
constexpr Duration kDeathCheckInterval = std::chrono::milliseconds(100);

}  // namespace

Channel::~Channel() {
  if (memory_.base() == nullptr || is_inherited() || has_failed_) return;
  write_farewell(SHEAF_ERR_PEER, "has destroyed its group", "");
}

void Channel::refuse_call(Status status) {
  if (!has_failed_) give_up(status, SHEAF_ERR_PEER, "refused its own call: ");
}

Status Channel::give_up(Status own, Status for_peers, const char* preface) {
  has_failed_ = true;
  failure_.keep(own);
  write_farewell(for_peers, preface, message_buffer());
  uint32_t none = 0;
  preamble().first_failed.compare_exchange_strong(none, rank() + 1, std::memory_order_release,
                                                  std::memory_order_relaxed);
  return own;
}

void Channel::write_farewell(Status status, const char* preface, const char* message) {
  Farewell& own = farewell(rank());
  own.status = status;
  own.next_step = posted_ + 1;
  preface != nullptr
      ? std::snprintf(own.message, sizeof own.message, "rank %u %s%.600s", rank(), preface, message)
      : std::snprintf(own.message, sizeof own.message, "%s", message);
  own.is_written.store(true, std::memory_order_release);
}

Status Channel::fail_on_mismatch(const Signature::Words& own, unsigned peer,
                                 const Signature::Words& theirs) {
  return give_up(explain_mismatch(rank(), own, peer, theirs), SHEAF_ERR_INVALID_ARG);
}

// Fails if the peer has said that it will never post that step. Its cause is passed on as it is.
Status Channel::check_farewell(unsigned peer, Step step) {
  const Farewell& last = farewell(peer);
  if (!last.is_written.load(std::memory_order_acquire) || !is_at_least(step, last.next_step))
    return SHEAF_OK;
  return give_up(fail(last.status, "%s", last.message), last.status);
}

// For a peer that has not been seen to post `step`.
Status Channel::check_laggard(unsigned peer, Step step, bool asks_kernel) {
  const Presence presence = asks_kernel ? memory_.presence_of(peer) : Presence::kThere;
  if (has_posted(peer, step)) return SHEAF_OK;
  // It may have left a call that it saw differently, and never make another. Its latest heading
  // is whole if it has posted nothing further by the time that has been read.
  Step latest = step - 1;
  while (!has_posted(peer, latest)) --latest;
  const Heading own = heading(rank(), latest);
  const Heading theirs = heading(peer, latest);
  if (!(own == theirs) && !has_posted(peer, latest + 1))
    return fail_on_mismatch(own.signature, peer, theirs.signature);
  SHEAF_TRY(check_farewell(peer, step));
  if (presence == Presence::kThere) return SHEAF_OK;
  if (presence == Presence::kGone)
    return give_up(fail(SHEAF_ERR_PEER, "rank %u has died", peer), SHEAF_ERR_PEER);
  return give_up(
      fail(SHEAF_ERR_IO, "the group's descriptor was closed, so it cannot tell if rank %u is alive",
           peer),
      SHEAF_ERR_PEER, "gave up: ");
}

Status Channel::wait_for(unsigned first, unsigned end, Step step) {
  Duration next_check = kCheckInterval;
  Duration next_death_check = kDeathCheckInterval;
  for (Backoff backoff(kYieldTime, is_crowded_ ? 1 : kBusySpins);;) {
    while (first != end && has_posted(first, step)) ++first;
    if (first == end) {
      waited_ += backoff.waited();
      return SHEAF_OK;
    }
    const bool is_awake = backoff.spin();
    const Duration waited = backoff.waited();
    if (waited == Duration::zero()) continue;

    const NoCancellation no_cancellation;
    if (params_.progress != nullptr) params_.progress(params_.context);
    if (!is_awake) std::this_thread::sleep_for(backoff.nap());
    if (waited < next_check) continue;
    // Every laggard is checked, since the first may be slow and a later one dead.
    const bool asks_kernel = waited >= next_death_check;
    for (unsigned peer = first; peer != end; ++peer)
      SHEAF_TRY(check_laggard(peer, step, asks_kernel));
    next_check = waited + kCheckInterval;
    if (asks_kernel) next_death_check = waited + kDeathCheckInterval;
    if (params_.timeout_ms != 0 &&
        waited_ + waited >= std::chrono::milliseconds(params_.timeout_ms) &&
        !has_posted(first, step)) {
      posted_ = first_step_ - 1;  // withdraws the call, so that the late rank's fails too
      return give_up(
          fail(SHEAF_ERR_TIMEOUT, "rank %u did not come within %d ms", first, params_.timeout_ms),
          SHEAF_ERR_PEER, "gave up: ");
    }
  }
}

}  // namespace sheaf::group
