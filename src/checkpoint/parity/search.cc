#include "search.h"

#include <climits>
#include <map>

namespace sheaf::checkpoint {
namespace {

constexpr int kNoHolder = INT_MAX;

void keep_minima(const Comm& job, std::vector<int>* by_rank) {
  must_mpi(MPI_Allreduce(MPI_IN_PLACE, by_rank->data(), job.size(), MPI_INT, MPI_MIN, job.get()));
}

// What a rank tells all others of itself.
struct Wanted {
  Member member;
  uint64_t header_checksum;
  bool has_header;
  bool lacks_data;
  bool lacks_parity;
};

// Chooses who delivers what each rank lacks: a preferred holder, and then the lowest.
class Holders {
 public:
  explicit Holders(const Comm& job) : job_(job), holders_(job.size(), kNoHolder) {}

  void add(int rank, size_t stream, bool is_preferred) {
    if (streams_.emplace(rank, stream).second)
      holders_[rank] = job_.rank() + (is_preferred ? 0 : job_.size());
  }

  void settle(Location* found) {
    keep_minima(job_, &holders_);
    found->holder = holder_of(job_.rank());
    for (const auto& [rank, stream] : streams_) {
      if (holder_of(rank) == job_.rank()) found->deliveries.push_back({rank, stream});
    }
  }

  int holder_of(int rank) const {
    return holders_[rank] == kNoHolder ? kNoRank : holders_[rank] % job_.size();
  }

 private:
  const Comm& job_;
  std::vector<int> holders_;
  std::map<int, size_t> streams_;
};

void look_in_place(const Holdings& holdings, const Header& own, Located* found) {
  for (size_t i = 0; i < holdings.data().n_in_place && !found->data.in_place; ++i) {
    if (holdings.is_data_of(i, own.self())) found->data.in_place = i;
  }
  for (size_t i = 0; i < holdings.parities().n_in_place && !found->parity.in_place; ++i) {
    const Header* header = holdings.header(i, own.run);
    if (header != nullptr && header->encode() == own.encode() && holdings.is_sound(i))
      found->parity.in_place = i;
  }
}

void identify_parities(const Holdings& holdings, const std::vector<Wanted>& wanted, uint64_t run,
                       Location* found, Holders* holders) {
  found->owners.assign(holdings.parities().streams.size(), kNoRank);
  for (size_t i = 0; i < found->owners.size(); ++i) {
    const Header* header = holdings.header(i, run);
    if (header == nullptr) continue;
    const int rank = static_cast<int>(header->rank);
    if (!wanted[rank].has_header || wanted[rank].header_checksum != checksum_of(header->encode()) ||
        !holdings.is_sound(i)) {
      continue;
    }
    found->owners[i] = rank;
    if (wanted[rank].lacks_parity) holders->add(rank, i, true);
  }
}

// Data is known only by its checksum, and ranks may have the same. Each is best served by the
// holder of its parity. Data that is in place stands in only for a rank that has plainly moved.
void identify_data(const Comm& job, const Holdings& holdings, const std::vector<Wanted>& wanted,
                   const Holders& for_parity, Location* found, Holders* holders) {
  found->owners.assign(holdings.data().streams.size(), kNoRank);
  for (size_t i = 0; i < found->owners.size(); ++i) {
    const bool is_own = found->in_place == i;
    for (int rank = 0; rank < job.size(); ++rank) {
      if (!wanted[rank].has_header || !holdings.is_data_of(i, wanted[rank].member)) continue;
      if (found->owners[i] == kNoRank || wanted[rank].lacks_data) found->owners[i] = rank;
      if (wanted[rank].lacks_data && (!is_own || for_parity.holder_of(rank) != kNoRank))
        holders->add(rank, i, for_parity.holder_of(rank) == job.rank());
    }
    if (is_own) found->owners[i] = job.rank();
  }
}

}  // namespace

std::optional<Header> find_header(const Comm& job, const Holdings& holdings, uint64_t run) {
  Holders holders(job);
  for (size_t i = 0; i < holdings.parities().streams.size(); ++i) {
    const Header* header = holdings.header(i, run);
    if (header == nullptr) continue;
    for (const Member& member : header->members)
      holders.add(static_cast<int>(member.rank), i, true);
  }
  Location told;
  holders.settle(&told);

  std::vector<std::pair<int, std::string>> messages;
  messages.reserve(told.deliveries.size());
  for (const auto [rank, stream] : told.deliveries)
    messages.emplace_back(rank, holdings.header(stream, run)->encode());
  std::optional<Header> header = parse_header(job.deliver(messages, told.holder)).header;
  if (header) header->rank = job.rank();
  return header;
}

Located locate(const Comm& job, const Holdings& holdings, const std::optional<Header>& header,
               Scope scope, uint64_t run) {
  Located found;
  job.together([&] {
    if (header) look_in_place(holdings, *header, &found);
  });
  if (scope == Scope::kOwnRank) return found;

  const std::vector<Wanted> wanted =
      job.gather(header ? Wanted{header->self(), checksum_of(header->encode()), true,
                                 !found.data.in_place, !found.parity.in_place}
                        : Wanted{});
  Holders for_parity(job), for_data(job);
  job.together([&] { identify_parities(holdings, wanted, run, &found.parity, &for_parity); });
  for_parity.settle(&found.parity);
  job.together([&] { identify_data(job, holdings, wanted, for_parity, &found.data, &for_data); });
  for_data.settle(&found.data);
  return found;
}

}  // namespace sheaf::checkpoint
