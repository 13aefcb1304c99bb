#include "search.h"

#include <climits>
#include <map>

namespace sheaf::mpi {
namespace {

constexpr int kNoBid = INT_MAX;

void keep_least(const Comm& job, std::vector<int>* by_rank) {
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

// Ranks bid to deliver what others lack. The lowest bid wins, and then the lowest rank.
class Bids {
 public:
  explicit Bids(const Comm& job) : job_(job), bids_(job.size(), kNoBid) {}

  void add(int rank, size_t buffer, bool is_preferred) {
    if (buffers_.emplace(rank, buffer).second)
      bids_[rank] = job_.rank() + (is_preferred ? 0 : job_.size());
  }

  void settle(Whereabouts* found) {
    keep_least(job_, &bids_);
    found->holder = winner(job_.rank());
    for (const auto& [rank, buffer] : buffers_) {
      if (winner(rank) == job_.rank()) found->deliveries.push_back({rank, buffer});
    }
  }

  int winner(int rank) const { return bids_[rank] == kNoBid ? kNoRank : bids_[rank] % job_.size(); }

 private:
  const Comm& job_;
  std::vector<int> bids_;
  std::map<int, size_t> buffers_;
};

void look_in_place(Holdings& holdings, const Header& own, Located* found) {
  for (size_t i = 0; i < holdings.data().n_in_place && !found->data.in_place; ++i) {
    if (holdings.is_data_of(i, own.self())) found->data.in_place = i;
  }
  for (size_t i = 0; i < holdings.parities().n_in_place && !found->parity.in_place; ++i) {
    const Header* header = holdings.header(i, own.run);
    if (header != nullptr && header->encode() == own.encode() && holdings.is_sound(i))
      found->parity.in_place = i;
  }
}

void identify_parities(Holdings& holdings, const std::vector<Wanted>& wanted, uint64_t run,
                       Whereabouts* found, Bids* bids) {
  found->owners.assign(holdings.parities().buffers.size(), kNoRank);
  for (size_t i = 0; i < found->owners.size(); ++i) {
    const Header* header = holdings.header(i, run);
    if (header == nullptr) continue;
    const int rank = static_cast<int>(header->rank);
    if (!wanted[rank].has_header || wanted[rank].header_checksum != checksum_of(header->encode()) ||
        !holdings.is_sound(i)) {
      continue;
    }
    found->owners[i] = rank;
    if (wanted[rank].lacks_parity) bids->add(rank, i, true);
  }
}

// Data is known only by its checksum, and ranks may have the same. Each is best served by the
// holder of its parity. Data that is in place stands in only for a rank that has plainly moved.
void identify_data(const Comm& job, Holdings& holdings, const std::vector<Wanted>& wanted,
                   const Bids& for_parity, Whereabouts* found, Bids* bids) {
  found->owners.assign(holdings.data().buffers.size(), kNoRank);
  for (size_t i = 0; i < found->owners.size(); ++i) {
    const bool is_own = found->in_place == i;
    for (int rank = 0; rank < job.size(); ++rank) {
      if (!wanted[rank].has_header || !holdings.is_data_of(i, wanted[rank].member)) continue;
      if (found->owners[i] == kNoRank || wanted[rank].lacks_data) found->owners[i] = rank;
      if (wanted[rank].lacks_data && (!is_own || for_parity.winner(rank) != kNoRank))
        bids->add(rank, i, for_parity.winner(rank) == job.rank());
    }
    if (is_own) found->owners[i] = job.rank();
  }
}

}  // namespace

std::optional<Header> find_header(const Comm& job, const Holdings& holdings, uint64_t run) {
  Bids bids(job);
  for (size_t i = 0; i < holdings.parities().buffers.size(); ++i) {
    const Header* header = holdings.header(i, run);
    if (header == nullptr) continue;
    for (const Member& member : header->members) bids.add(static_cast<int>(member.rank), i, true);
  }
  Whereabouts told;
  bids.settle(&told);

  std::string received(Header::kMostBytes, '\0');
  MPI_Request request = MPI_REQUEST_NULL;
  must_mpi(MPI_Irecv(received.data(), Header::kMostBytes, MPI_BYTE,
                     told.holder != kNoRank ? told.holder : MPI_PROC_NULL, 0, job.get(), &request));
  for (const auto [rank, buffer] : told.deliveries) {
    const std::string sent = holdings.header(buffer, run)->encode();
    must_mpi(MPI_Send(sent.data(), static_cast<int>(sent.size()), MPI_BYTE, rank, 0, job.get()));
  }
  must_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));
  std::optional<Header> header = parse_header(received).header;
  if (header) header->rank = job.rank();
  return header;
}

Located locate(const Comm& job, Holdings& holdings, const std::optional<Header>& header,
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
  Bids for_parity(job), for_data(job);
  job.together([&] { identify_parities(holdings, wanted, run, &found.parity, &for_parity); });
  for_parity.settle(&found.parity);
  job.together([&] { identify_data(job, holdings, wanted, for_parity, &found.data, &for_data); });
  for_data.settle(&found.data);
  return found;
}

}  // namespace sheaf::mpi
