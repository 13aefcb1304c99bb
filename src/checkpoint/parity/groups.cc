#include "groups.h"

#include <chrono>
#include <random>

#include "exchange.h"

namespace sheaf::checkpoint {
namespace {

using std::to_string;

// Every rank has the same values by now, and so throws alike.
void check_shape(unsigned parity, unsigned group_size, unsigned ranks) {
  if (group_size == 1 || group_size > Placement::kMaxGroupSize) {
    refuse("the group size is " + to_string(group_size) + "; it must be from 2 to " +
           to_string(Placement::kMaxGroupSize));
  }
  if (parity >= ranks)
    refuse("parity is " + to_string(parity) + "; it must be less than the number of ranks, " +
           to_string(ranks));
  const unsigned limit = group_size != 0 ? group_size : Placement::kMaxGroupSize;
  if (parity >= limit)
    refuse("parity is " + to_string(parity) + "; it must be less than the group size, " +
           to_string(limit));
}

[[noreturn]] void refuse_layout(const std::vector<uint64_t>& nodes, Tolerance asked,
                                unsigned group_size) {
  const Spread spread(nodes);
  const size_t fullest = spread.members_on_fullest(1);
  const auto count = [](size_t n) { return to_string(n) + (n == 1 ? " node" : " nodes"); };
  std::string remedy = "spread the ranks more evenly, since one node has " + to_string(fullest);
  if (spread.n_nodes() <= asked.losses) {
    remedy = "run on at least " + count(asked.losses + 1);
  } else if (group_size != 0 && Placement::choose(nodes, asked, 0)) {
    remedy = "leave out the group size, since groups of " + to_string(group_size) +
             " would have several ranks on one node";
  }
  refuse(to_string(nodes.size()) + " ranks on " + count(spread.n_nodes()) +
         " cannot be protected against the loss of " + count(asked.losses) + "; " + remedy +
         ", or ask for less with --survive ranks (SHEAF_MPI_SURVIVE_RANKS in a program)");
}

// A run follows every one that its ranks have seen, whatever the clocks say. Starting from the time
// only keeps apart the runs that have never met. The random step does so where the clock is behind.
void number_run(const Comm& job, Header* header) {
  header->previous_run = job.reduce(static_cast<int64_t>(latest_run_seen()), MPI_MAX);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const uint64_t next = header->previous_run + 1 + std::random_device()();
  header->run = job.reduce(std::max(now.count(), static_cast<int64_t>(next)), MPI_MAX);
  note_run(header->run);
}

}  // namespace

std::vector<uint64_t> find_nodes(const Comm& job, const char* name) {
  const auto lowest_here = static_cast<uint64_t>(job.this_machine().reduce(job.rank(), MPI_MIN));
  return job.gather(name != nullptr ? checksum_of(name) : lowest_here);
}

Groups::Groups(Comm job, const sheaf_mpi_params_t& params)
    : job_(std::move(job)),
      asked_{std::max(params.parity, 1U), params.survive == SHEAF_MPI_SURVIVE_NODES},
      progress_{params.progress, params.context} {
  for (const unsigned value : {asked_.losses, params.group_size, unsigned{asked_.of_nodes}}) {
    if (job_.reduce(value, MPI_MIN) != job_.reduce(value, MPI_MAX))
      refuse("parity, the group size and what to survive must be the same on every rank");
  }
  check_shape(asked_.losses, params.group_size, job_.size());
  const std::vector<uint64_t> nodes = find_nodes(job_, params.node);
  std::optional<Placement> chosen = Placement::choose(nodes, asked_, params.group_size);
  if (!chosen) refuse_layout(nodes, asked_, params.group_size);
  placement_ = std::move(*chosen);
  group_ = job_.split(placement_.group_of[job_.rank()]);
  members_ = group_.gather(job_.rank());
}

Header Groups::plan(uint64_t data_bytes, uint32_t attributes) const {
  const auto rank = static_cast<uint32_t>(job_.rank());
  Header header{0,
                static_cast<uint32_t>(job_.size()),
                rank,
                parity(),
                static_cast<uint32_t>(Layout::piece_for(members_.size())),
                group_.gather(Member{rank, attributes, data_bytes, 0, 0})};
  header.asked = asked_;
  return header;
}

Header Groups::encode(Header planned, Stream& data, Stream& parity) const {
  number_run(job_, &planned);
  Outcome outcome;
  const Lacks lacks(members_.size(), SHEAF_MPI_PARITY_LOST);
  const std::vector<Checksums> checksums =
      group_.gather(exchange(group_, planned, lacks, data, parity, progress_, &outcome));
  job_.agree(outcome);
  for (size_t i = 0; i < checksums.size(); ++i) {
    planned.members[i].data_checksum = checksums[i].data;
    planned.members[i].parity_checksum = checksums[i].parity;
  }
  return planned;
}

}  // namespace sheaf::checkpoint
