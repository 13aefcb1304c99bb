#include "survey.h"

#include "exchange.h"
#include "groups.h"
#include "transfer.h"

namespace sheaf::checkpoint {
namespace {

constexpr uint8_t kAllLost = kLost | SHEAF_MPI_GROUP_LOST;

uint8_t condition_of(const Location& part, uint8_t lost, uint8_t moved) {
  if (part.in_place) return 0;
  return part.holder != kNoRank ? moved : lost;
}

// Collective over the group. Members that were told different headers have no group.
bool all_agree(const Comm& group, Header header) {
  header.rank = header.members[0].rank;
  const std::vector<uint64_t> checksums = group.gather(checksum_of(header.encode()));
  return checksums == std::vector<uint64_t>(header.members.size(), checksums[0]);
}

// Keeps the start of what is written.
struct Start final : Stream {
  using Stream::Stream;
  void write(uint64_t, const void* from, size_t count) override {
    kept.append(static_cast<const char*>(from), std::min<uint64_t>(count, bytes() - kept.size()));
  }

  std::string kept;
};

}  // namespace

std::vector<int> Survey::Assessment::ranks_with(unsigned bits) const {
  std::vector<int> ranks;
  for (size_t rank = 0; rank < conditions.size(); ++rank) {
    if ((conditions[rank] & bits) != 0) ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
}

Survey::Survey(Comm job, Candidates data, Candidates parities, const sheaf_mpi_params_t& params,
               Scope scope)
    : job_(std::move(job)), progress_{params.progress, params.context} {
  job_.together(
      [&] { holdings_.emplace(job_, std::move(data), std::move(parities), progress_, scope); });
  choose_run(scope);
  explain_mismatches();
  if (scope == Scope::kOwnRank) return;
  best_.located.data.owners.resize(holdings_->data().streams.size(), kNoRank);
  best_.located.parity.owners.resize(holdings_->parities().streams.size(), kNoRank);
  measure_spread(params.node);
}

// The latest run that can be rebuilt, or else the least harmed. An earlier run that is whole and in
// place beats that, unless the later has moved: then the earlier is only what the ranks left
// behind.
void Survey::choose_run(Scope scope) {
  const auto step_back = [&](uint64_t* run) {
    return (*run = job_.reduce(static_cast<int64_t>(holdings_->latest_run_before(*run)), MPI_MAX));
  };
  uint64_t run = UINT64_MAX, chosen = 0;
  while (step_back(&run) != 0) {
    Assessment next = assess(run, scope);
    const bool is_better =
        chosen == 0 || !next.has(kLost | kMoved) ||
        (!best_.is_recoverable() &&
         (next.is_recoverable() || next.ranks_with(kLost).size() < best_.ranks_with(kLost).size()));
    if (is_better) best_ = std::move(next);
    if (is_better) chosen = run;
    if (!best_.has(kLost) || (best_.is_recoverable() && best_.has(kMoved))) break;
  }
  if (chosen == 0 || !best_.is_recoverable() || scope == Scope::kOwnRank) return;
  const uint64_t previous = job_.reduce(static_cast<int64_t>(best_.header->previous_run), MPI_MAX);
  for (run = chosen; !has_rival_ && step_back(&run) > previous;)
    has_rival_ = assess(run, scope).is_recoverable();
}

Survey::Assessment Survey::assess(uint64_t run, Scope scope) const {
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

void Survey::explain_mismatches() {
  const std::optional<Failure>& mismatch = holdings_->mismatch();
  if (best_.conditions.empty()) {
    job_.together([&] {
      if (mismatch) throw Failure(*mismatch);
    });
    best_.conditions.assign(job_.size(), kAllLost);
    why_none_ = "no rank has any parity that can be read";
    return;
  }
  const int rank = job_.first_where(mismatch && (own_condition() & kLost) != 0);
  if (rank == job_.size()) return;
  hint_ = "; on rank " + std::to_string(rank) + ", " +
          job_.broadcast(mismatch ? mismatch->what() : "", rank);
}

void Survey::measure_spread(const char* node) {
  const std::vector<uint64_t> nodes = find_nodes(job_, node);
  const Header header = best_.header.value_or(Header{});
  std::vector<uint64_t> of_members;
  of_members.reserve(header.members.size());
  for (const Member& member : header.members) of_members.push_back(nodes[member.rank]);
  const Spread spread(of_members);
  max_on_one_node_ = job_.reduce(static_cast<int64_t>(spread.members_on_fullest(1)), MPI_MAX);
  nodes_survived_ =
      job_.reduce(static_cast<int64_t>(spread.nodes_survived(header.parity)), MPI_MIN);
}

// Of the ranks whose condition has all of those bits.
std::string Survey::name_parts(unsigned data_bits, unsigned parity_bits) const {
  const auto ranks_with = [&](unsigned bits) {
    std::vector<int> ranks;
    for (const int rank : best_.ranks_with(bits)) {
      if ((best_.conditions[rank] & bits) == bits) ranks.push_back(rank);
    }
    return name_ranks(ranks);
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

// Headers do not travel: each rank has its own already.
void Survey::fetch(Stream& data, Stream& parity) const {
  if (!best_.has(kMoved)) return;
  const Header& header = *best_.header;
  std::vector<Shipment> data_out, parity_out;
  for (const auto [rank, index] : best_.located.data.deliveries) {
    Stream* sent = holdings_->data().streams[index];
    data_out.push_back({rank, sent, 0, sent->bytes()});
  }
  for (const auto [rank, index] : best_.located.parity.deliveries) {
    const Header& sent = *holdings_->header(index, header.run);
    parity_out.push_back(
        {rank, holdings_->parities().streams[index], sent.bytes(), sent.total_bytes()});
  }
  const auto move = [&](const std::vector<Shipment>& outgoing, const Shipment& own,
                        uint64_t checksum) {
    const auto incoming = own.peer != kNoRank ? std::optional(own) : std::nullopt;
    Outcome outcome;
    transfer(job_, outgoing, incoming, progress_, &outcome);
    job_.agree(outcome);
    job_.together([&] {
      if (!incoming || own.stream->has_checksum(own.offset, own.end, checksum, progress_)) return;
      const std::string& damage = own.stream->damage();
      throw Failure(SHEAF_ERR_CORRUPT, own.stream->name() + " does not read back as what rank " +
                                           std::to_string(own.peer) + " had when it was examined" +
                                           (damage.empty() ? "" : ": " + damage));
    });
  };
  const Member& self = header.self();
  move(data_out, {best_.located.data.holder, &data, 0, self.data_bytes}, self.data_checksum);
  move(parity_out, {best_.located.parity.holder, &parity, header.bytes(), header.total_bytes()},
       self.parity_checksum);
}

std::string Survey::peek(Stream& data, Stream& parity, size_t bytes) const {
  const Lacks lacks = best_.group.gather<uint8_t>(own_condition() & kLost);
  const auto max_bytes = best_.group.reduce(static_cast<int64_t>(bytes), MPI_MAX);
  Start start(bytes);
  Stream nowhere;
  Outcome outcome;
  if (max_bytes != 0) {
    exchange(best_.group, *best_.header, lacks,
             (own_condition() & SHEAF_MPI_DATA_LOST) != 0 ? start : data,
             (own_condition() & SHEAF_MPI_PARITY_LOST) != 0 ? nowhere : parity, {}, &outcome,
             max_bytes);
  }
  job_.agree(outcome);
  return std::move(start.kept);
}

void Survey::rebuild(Stream& data, Stream& parity) const {
  const Member& self = best_.header->self();
  Outcome outcome;
  Checksums passed{self.data_checksum, self.parity_checksum};
  const Lacks lacks = best_.group.gather<uint8_t>(own_condition() & kLost);
  if (lacks != Lacks(lacks.size()))
    passed = exchange(best_.group, *best_.header, lacks, data, parity, progress_, &outcome);
  job_.agree(outcome);
  job_.together([&] {
    if (passed.data == self.data_checksum && passed.parity == self.parity_checksum) return;
    throw Failure(
        SHEAF_ERR_CORRUPT,
        "a checksum is wrong, so something in its group has changed since it was examined");
  });
}

}  // namespace sheaf::checkpoint
