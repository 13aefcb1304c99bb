#include "survey.h"

#include "exchange.h"
#include "groups.h"
#include "transfer.h"

namespace sheaf::mpi {
namespace {

constexpr uint8_t kLost = SHEAF_MPI_DATA_LOST | SHEAF_MPI_PARITY_LOST;
constexpr uint8_t kMoved = SHEAF_MPI_DATA_MOVED | SHEAF_MPI_PARITY_MOVED;
constexpr uint8_t kAllLost = kLost | SHEAF_MPI_GROUP_LOST;

uint8_t condition_of(const Whereabouts& part, uint8_t lost, uint8_t moved) {
  if (part.in_place) return 0;
  return part.holder != kNoRank ? moved : lost;
}

// Collective over the group. Members that were told different headers have no group.
bool all_agree(const Comm& group, Header header) {
  header.rank = header.members[0].rank;
  const std::vector<uint64_t> checksums = group.gather(checksum_of(header.encode()));
  return checksums == std::vector<uint64_t>(header.members.size(), checksums[0]);
}

}  // namespace

size_t Survey::Assessment::ranks_with(unsigned bits) const {
  return std::count_if(conditions.begin(), conditions.end(),
                       [&](uint8_t one) { return (one & bits) != 0; });
}

Survey::Survey(Comm job, Offer data, Offer parities, const sheaf_mpi_params_t& params, Scope scope)
    : job_(std::move(job)), progress_{params.progress, params.context} {
  job_.together(
      [&] { holdings_.emplace(job_, std::move(data), std::move(parities), progress_, scope); });
  choose_run(scope);
  explain_misfits();
  if (scope == Scope::kOwnRank) return;
  best_.located.data.owners.resize(holdings_->data().buffers.size(), kNoRank);
  best_.located.parity.owners.resize(holdings_->parities().buffers.size(), kNoRank);
  most_on_one_node_ = count_most_on_one_node(params.node);
}

// The latest run that can be rebuilt, or else the least harmed. An earlier run that is whole and in
// place beats that, unless the later has moved: then the earlier is only what the ranks left
// behind.
void Survey::choose_run(Scope scope) {
  for (uint64_t run = UINT64_MAX;
       (run = job_.reduce(holdings_->latest_run_before(run), MPI_MAX)) != 0;) {
    Assessment next = assess(run, scope);
    const bool is_better =
        best_.conditions.empty() || next.ranks_with(kLost | kMoved) == 0 ||
        (!best_.is_recoverable() &&
         (next.is_recoverable() || next.ranks_with(kLost) < best_.ranks_with(kLost)));
    if (is_better) best_ = std::move(next);
    if (best_.ranks_with(kLost) == 0 || (best_.is_recoverable() && best_.ranks_with(kMoved) != 0))
      return;
  }
}

Survey::Assessment Survey::assess(uint64_t run, Scope scope) {
  Assessment found;
  found.header = find_header(job_, *holdings_, run);
  found.group = job_.split(found.header ? static_cast<int>(found.header->members[0].rank) : -1);
  if (found.header && !all_agree(found.group, *found.header)) found.header.reset();
  found.located = locate(job_, *holdings_, found.header, scope, run);

  uint8_t condition = kAllLost;
  if (found.header) {
    condition = condition_of(found.located.data, SHEAF_MPI_DATA_LOST, SHEAF_MPI_DATA_MOVED) |
                condition_of(found.located.parity, SHEAF_MPI_PARITY_LOST, SHEAF_MPI_PARITY_MOVED);
    const Lacks lacks = found.group.gather<uint8_t>(condition & kLost);
    const auto without_data = std::count_if(
        lacks.begin(), lacks.end(), [](uint8_t one) { return (one & SHEAF_MPI_DATA_LOST) != 0; });
    // Some patterns of more than m could be rebuilt by luck, but the promise is easier to rely on.
    if (without_data > found.header->parity || !can_be_made(found.header->layout(), lacks))
      condition |= SHEAF_MPI_GROUP_LOST;
  }
  found.conditions = job_.gather(condition);
  return found;
}

void Survey::explain_misfits() {
  const std::optional<Failure>& misfit = holdings_->misfit();
  if (best_.conditions.empty()) {
    job_.together([&] {
      if (misfit) throw Failure(*misfit);
    });
    best_.conditions.assign(job_.size(), kAllLost);
    why_none_ = "no rank has any parity that can be read";
    return;
  }
  const int rank = job_.first_where(misfit && (own_condition() & kLost) != 0);
  if (rank == job_.size()) return;
  hint_ = "; on rank " + std::to_string(rank) + ", " +
          job_.broadcast(misfit ? misfit->what() : "", rank);
}

size_t Survey::count_most_on_one_node(const char* node) const {
  const std::vector<uint64_t> nodes = find_nodes(job_, node);
  const auto is_here = [&](const Member& member) {
    return nodes[member.rank] == nodes[job_.rank()];
  };
  const std::optional<Header>& header = best_.header;
  return job_.reduce(
      header ? std::count_if(header->members.begin(), header->members.end(), is_here) : 0, MPI_MAX);
}

sheaf_mpi_findings_t Survey::describe() const {
  sheaf_mpi_findings_t findings{};
  findings.conditions = best_.conditions.data();
  findings.which_data = best_.located.data.in_place.value_or(0);
  findings.which_parity = best_.located.parity.in_place.value_or(0);
  findings.data_owners = best_.located.data.owners.data();
  findings.parity_owners = best_.located.parity.owners.data();
  findings.most_on_one_node = most_on_one_node_;
  if (!best_.header) return findings;
  findings.data_bytes = best_.header->self().data_bytes;
  findings.parity_bytes = best_.header->total_bytes();
  findings.attributes = best_.header->self().attributes;
  findings.run = best_.header->run;
  findings.format_version = best_.header->version;
  findings.parity = best_.header->parity;
  return findings;
}

// Of the ranks whose condition has all of those bits.
std::string Survey::name_parts(unsigned data_bits, unsigned parity_bits) const {
  const auto ranks_with = [&](unsigned bits) {
    return name_ranks(job_.size(),
                      [&](int rank) { return (best_.conditions[rank] & bits) == bits; });
  };
  const std::string data = ranks_with(data_bits), parity = ranks_with(parity_bits);
  return (data.empty() ? "" : "the data of " + data) +
         (data.empty() || parity.empty() ? "" : ", and ") +
         (parity.empty() ? "" : "the parity of " + parity);
}

void Survey::judge() const {
  if (!why_none_.empty()) throw Failure(SHEAF_ERR_UNRECOVERABLE, why_none_);
  if (!best_.is_recoverable()) {
    throw Failure(SHEAF_ERR_UNRECOVERABLE,
                  "more is missing or changed than parity can rebuild: " +
                      name_parts(SHEAF_MPI_DATA_LOST | SHEAF_MPI_GROUP_LOST,
                                 SHEAF_MPI_PARITY_LOST | SHEAF_MPI_GROUP_LOST) +
                      hint_);
  }
  const std::string moved = name_parts(SHEAF_MPI_DATA_MOVED, SHEAF_MPI_PARITY_MOVED);
  const std::string lost = name_parts(SHEAF_MPI_DATA_LOST, SHEAF_MPI_PARITY_LOST);
  if (moved.empty() && lost.empty()) return;
  throw Failure(SHEAF_ERR_CORRUPT, (moved.empty() ? "" : "moved: " + moved) +
                                       (moved.empty() || lost.empty() ? "" : "; ") +
                                       (lost.empty() ? "" : "missing or changed: " + lost + hint_));
}

void Survey::require_recoverable() const {
  if (!best_.is_recoverable()) judge();
}

// Headers do not travel: each rank has its own already.
void Survey::fetch(const Buffer& data, const Buffer& parity) const {
  const Header& header = *best_.header;
  std::vector<Parcel> data_out, parity_out;
  for (const auto [rank, index] : best_.located.data.deliveries)
    data_out.push_back({rank, holdings_->data().buffers[index], 0});
  for (const auto [rank, index] : best_.located.parity.deliveries) {
    const Header& sent = *holdings_->header(index, header.run);
    parity_out.push_back(
        {rank, holdings_->parities().buffers[index].first(sent.total_bytes()), sent.bytes()});
  }
  job_.together([&] {
    for (const std::vector<Parcel>* parcels : {&data_out, &parity_out}) {
      for (const Parcel& parcel : *parcels) {
        if ((!best_.located.data.in_place && data.overlaps(parcel.buffer)) ||
            (!best_.located.parity.in_place && parity.overlaps(parcel.buffer))) {
          refuse("a buffer to write overlaps one that rank " + std::to_string(parcel.peer) +
                 " needs");
        }
      }
    }
  });

  const auto move = [&](const std::vector<Parcel>& outgoing, const Parcel& own, uint64_t checksum) {
    const auto incoming = own.peer != kNoRank ? std::optional(own) : std::nullopt;
    Outcome outcome;
    transfer(job_, outgoing, incoming, progress_, &outcome);
    job_.agree(outcome);
    job_.together([&] {
      if (!incoming || checksum_of(own.buffer, own.offset, progress_) == checksum) return;
      throw Failure(SHEAF_ERR_CORRUPT, own.buffer.name() + " does not read back as what rank " +
                                           std::to_string(own.peer) + " had when it was examined");
    });
  };
  move(data_out, {best_.located.data.holder, data, 0}, header.self().data_checksum);
  move(parity_out, {best_.located.parity.holder, parity, header.bytes()},
       header.self().parity_checksum);
}

void Survey::rebuild(const Buffer& data, const Buffer& stored_parity) const {
  const Header& header = *best_.header;
  const Member& self = header.self();
  job_.together([&] {
    data.require_size(self.data_bytes);
    if (!header.fits_in(stored_parity.bytes())) stored_parity.require_size(header.total_bytes());
  });
  const Buffer parity = stored_parity.first(header.total_bytes());
  if (best_.ranks_with(kMoved) != 0) fetch(data, parity);

  Outcome outcome;
  Checksums passed{self.data_checksum, self.parity_checksum};
  const Lacks lacks = best_.group.gather<uint8_t>(own_condition() & kLost);
  if (lacks != Lacks(lacks.size()))
    passed = exchange(best_.group, header, lacks, data, parity, progress_, &outcome);
  job_.agree(outcome);
  job_.together([&] {
    if (passed.data == self.data_checksum && passed.parity == self.parity_checksum) return;
    throw Failure(
        SHEAF_ERR_CORRUPT,
        "a checksum is wrong, so something in its group has changed since it was examined");
  });
  job_.together([&] {
    if (!best_.located.parity.in_place) parity.write(0, header.encode().data(), header.bytes());
  });
}

}  // namespace sheaf::mpi
