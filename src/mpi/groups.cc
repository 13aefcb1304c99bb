#include "groups.h"

#include <chrono>

#include "exchange.h"
#include "placement.h"

namespace sheaf::mpi {
namespace {

constexpr unsigned kDefaultGroupSize = 8;
// With the ranks that are left over, a group has fewer than twice this.
constexpr unsigned kLargestGroupSize = SHEAF_MAX_SHARDS / 2;

// Every rank has the same values by now, and so throws alike.
void check_shape(unsigned parity, unsigned group_size, unsigned ranks) {
  using std::to_string;
  if (group_size < 2 || group_size > kLargestGroupSize) {
    refuse("the group size is " + to_string(group_size) + "; it must be from 2 to " +
           to_string(kLargestGroupSize));
  }
  if (parity >= ranks)
    refuse("parity is " + to_string(parity) + "; it must be less than the number of ranks, " +
           to_string(ranks));
  if (parity >= group_size)
    refuse("parity is " + to_string(parity) + "; it must be less than the group size, " +
           to_string(group_size));
}

}  // namespace

std::vector<uint64_t> find_nodes(const Comm& job, const char* name) {
  const auto lowest_here = static_cast<uint64_t>(job.this_machine().reduce(job.rank(), MPI_MIN));
  return job.gather(name != nullptr ? checksum_of(name) : lowest_here);
}

Groups::Groups(Comm job, const sheaf_mpi_params_t& params)
    : job_(std::move(job)),
      parity_(params.parity != 0 ? params.parity : 1),
      progress_{params.progress, params.context} {
  const unsigned group_size = params.group_size != 0 ? params.group_size : kDefaultGroupSize;
  for (const unsigned value : {parity_, group_size}) {
    if (job_.reduce(value, MPI_MIN) == job_.reduce(value, MPI_MAX)) continue;
    throw Failure(SHEAF_ERR_INVALID_ARG,
                  "parity and the group size must be the same on every rank");
  }
  check_shape(parity_, group_size, job_.size());
  const Placement placement(find_nodes(job_, params.node), group_size);
  n_groups_ = placement.n_groups;
  most_on_one_node_ = placement.most_on_one_node;
  group_ = job_.split(placement.group_of[job_.rank()]);
  members_ = group_.gather(job_.rank());
}

sheaf_mpi_placement_t Groups::describe() const {
  sheaf_mpi_placement_t placement{};
  placement.n_groups = n_groups_;
  placement.n_members = members_.size();
  placement.members = members_.data();
  placement.most_on_one_node = most_on_one_node_;
  return placement;
}

void Groups::set_format(unsigned version) {
  if (job_.reduce(version, MPI_MIN) != job_.reduce(version, MPI_MAX))
    refuse("the format version must be the same on every rank");
  if (version < kFirstVersion || version > kLatestVersion) {
    refuse("the format version is " + std::to_string(version) + "; it must be from 1 to " +
           std::to_string(kLatestVersion));
  }
  version_ = version;
}

Header Groups::start_header(uint64_t data_bytes, uint32_t attributes) const {
  const auto rank = static_cast<uint32_t>(job_.rank());
  return {0,
          static_cast<uint32_t>(job_.size()),
          rank,
          parity_,
          static_cast<uint32_t>(Layout::piece_for(members_.size())),
          group_.gather(Member{rank, attributes, data_bytes, 0, 0}),
          version_};
}

uint64_t Groups::parity_size(uint64_t data_bytes) const {
  return start_header(data_bytes, 0).total_bytes();
}

// Nanoseconds since 1970, by the clock that is furthest on.
uint64_t Groups::next_run() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return last_run_ = job_.reduce(std::max<int64_t>(now.count(), last_run_ + 1), MPI_MAX);
}

// The header comes last, and only if every rank's parity is whole.
void Groups::protect(const Buffer& data, uint32_t attributes, const Buffer& parity) {
  Header header = start_header(data.bytes(), attributes);
  header.run = next_run();
  job_.together([&] { parity.require_size(header.total_bytes()); });

  Outcome outcome;
  const Lacks lacks(members_.size(), SHEAF_MPI_PARITY_LOST);
  const std::vector<Checksums> checksums =
      group_.gather(exchange(group_, header, lacks, data, parity, progress_, &outcome));
  job_.agree(outcome);
  for (size_t i = 0; i < checksums.size(); ++i) {
    header.members[i].data_checksum = checksums[i].data;
    header.members[i].parity_checksum = checksums[i].parity;
  }
  job_.together([&] { parity.write(0, header.encode().data(), header.bytes()); });
}

}  // namespace sheaf::mpi
