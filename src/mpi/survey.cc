#include "survey.h"

#include "exchange.h"

namespace sheaf::mpi {
namespace {

constexpr uint8_t kAllLost = SHEAF_MPI_DATA_LOST | SHEAF_MPI_PARITY_LOST | SHEAF_MPI_GROUP_LOST;

// Nothing, if it cannot be read. A medium's error is damage, but a lack of memory is not.
template <class Read>
auto unless_unreadable(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Failure& failure) {
    if (failure.status != SHEAF_ERR_DEVICE) throw;
    return std::nullopt;
  }
}

}  // namespace

// What this rank has. Only the headers are read at first.
class Survey::Holdings {
 public:
  Holdings(const Comm& job, const std::optional<Buffer>& data, const std::vector<Buffer>& parities,
           const Progress& progress)
      : data_(data), parities_(parities), progress_(progress) {
    for (const Buffer& parity : parities) {
      Parsed parsed = unless_unreadable([&] { return parity.read_header(); }).value_or(Parsed{});
      const std::string newer =
          parity.name() + " has format version " + std::to_string(parsed.version) +
          ", and this release of Sheaf reads up to version " + std::to_string(kFormatVersion);
      if (parsed.is_newer) throw Failure(SHEAF_ERR_UNSUPPORTED, newer);
      if (parsed.version > kFormatVersion)
        misfit = {SHEAF_ERR_UNSUPPORTED, newer + "; or it is damaged"};
      if (parsed.header && !fits(*parsed.header, job, parity.name())) parsed.header.reset();
      headers_.push_back(std::move(parsed.header));
    }
  }

  // 0 if there is none.
  uint64_t latest_run_before(uint64_t limit) const {
    uint64_t latest = 0;
    for (const auto& header : headers_) {
      if (header && header->run < limit) latest = std::max(latest, header->run);
    }
    return latest;
  }

  const Header* header_of(uint64_t run) const {
    for (const auto& header : headers_) {
      if (header && header->run == run) return &*header;
    }
    return nullptr;
  }

  bool has_data(const Member& member) {
    if (!data_ || data_->bytes() != member.data_bytes) return false;
    if (!data_checksum_)
      data_checksum_ = unless_unreadable([&] { return checksum_of(*data_, 0, progress_); });
    return data_checksum_ == member.data_checksum;
  }

  bool has_parity(const Header& wanted, const Member& member, size_t* which) const {
    for (*which = 0; *which < parities_.size(); ++*which) {
      const Buffer& parity = parities_[*which];
      if (!headers_[*which] || headers_[*which]->encode() != wanted.encode() ||
          parity.bytes() != wanted.total_bytes())
        continue;
      if (unless_unreadable([&] { return checksum_of(parity, wanted.bytes(), progress_); }) ==
          member.parity_checksum)
        return true;
    }
    return false;
  }

  // Why a parity was passed over. It is the job's error if no rank has any better.
  std::optional<Failure> misfit;

 private:
  bool fits(const Header& header, const Comm& job, const std::string& name) {
    using std::to_string;
    if (header.job_size != static_cast<uint32_t>(job.size())) {
      misfit = {SHEAF_ERR_INVALID_ARG, name + " was made by a job of " +
                                           to_string(header.job_size) +
                                           " ranks, and this one has " + to_string(job.size())};
    } else if (header.rank != static_cast<uint32_t>(job.rank())) {
      misfit = {SHEAF_ERR_INVALID_ARG, name + " belongs to rank " + to_string(header.rank)};
    } else {
      return true;
    }
    return false;
  }

  const std::optional<Buffer>& data_;
  const std::vector<Buffer>& parities_;
  const Progress& progress_;
  std::vector<std::optional<Header>> headers_;
  std::optional<uint64_t> data_checksum_;
};

bool Survey::Assessment::any_has(unsigned bits) const {
  return std::any_of(conditions.begin(), conditions.end(),
                     [&](uint8_t one) { return (one & bits) != 0; });
}

size_t Survey::Assessment::losses() const {
  return conditions.size() - std::count(conditions.begin(), conditions.end(), 0);
}

// The latest run that is whole; or else the latest that can be rebuilt; or else the least harmed.
Survey::Survey(Comm job, const std::optional<Buffer>& data, const std::vector<Buffer>& parities,
               const Progress& progress)
    : job_(std::move(job)), progress_(progress) {
  std::optional<Holdings> holdings;
  job_.together([&] { holdings.emplace(job_, data, parities, progress); });
  for (uint64_t run = UINT64_MAX;
       (run = job_.reduce(holdings->latest_run_before(run), MPI_MAX)) != 0;) {
    Assessment next = assess(run, *holdings);
    const bool is_better =
        best_.conditions.empty() || next.losses() == 0 ||
        (best_.any_has(SHEAF_MPI_GROUP_LOST) &&
         (!next.any_has(SHEAF_MPI_GROUP_LOST) || next.losses() < best_.losses()));
    if (is_better) best_ = std::move(next);
    if (best_.losses() == 0) break;
  }
  if (!best_.conditions.empty()) {
    const int rank = job_.first_where(holdings->misfit && own_condition() != 0);
    if (rank != job_.size()) {
      hint_ = "; on rank " + std::to_string(rank) + ", " +
              job_.broadcast(holdings->misfit ? holdings->misfit->what() : "", rank);
    }
    return;
  }
  job_.together([&] {
    if (holdings->misfit) throw Failure(*holdings->misfit);
  });
  best_.conditions.assign(job_.size(), kAllLost);
  why_none_ = "no rank has any parity that can be read";
}

// A rank that has lost its header learns its group from any member that has one.
void Survey::find_group(const Header* own, Assessment* assessment) const {
  std::vector<int> first_members(job_.size(), -1);
  for (size_t i = 0; own != nullptr && i < own->members.size(); ++i) {
    first_members[own->members[i].rank] = static_cast<int>(own->members[0].rank);
  }
  must_mpi(
      MPI_Allreduce(MPI_IN_PLACE, first_members.data(), job_.size(), MPI_INT, MPI_MAX, job_.get()));
  const Comm& group = assessment->group = job_.split(first_members[job_.rank()]);
  if (group.size() == 0) return;
  const int teller = group.first_where(own != nullptr);
  if (teller == group.size()) return;

  std::optional<Header> header =
      parse_header(group.broadcast(own != nullptr ? own->encode() : "", teller)).header;
  const std::vector<int> ranks = group.gather(job_.rank());
  const auto is_member = [](int rank, const Member& member) {
    return static_cast<uint32_t>(rank) == member.rank;
  };
  if (!std::equal(ranks.begin(), ranks.end(), header->members.begin(), header->members.end(),
                  is_member))
    return;
  header->rank = job_.rank();
  assessment->header = std::move(header);
}

Survey::Assessment Survey::assess(uint64_t run, Holdings& holdings) const {
  Assessment found;
  find_group(holdings.header_of(run), &found);
  uint8_t condition = kAllLost;
  job_.together([&] {
    if (!found.header) return;
    const Member& self = found.header->members[found.group.rank()];
    condition =
        (holdings.has_data(self) ? 0 : SHEAF_MPI_DATA_LOST) |
        (holdings.has_parity(*found.header, self, &found.which_parity) ? 0 : SHEAF_MPI_PARITY_LOST);
  });
  if (found.header) {
    const Lacks lacks = found.group.gather(condition);
    const auto without_data = std::count_if(
        lacks.begin(), lacks.end(), [](uint8_t one) { return (one & SHEAF_MPI_DATA_LOST) != 0; });
    // Some patterns of more than m could be rebuilt by luck, but the promise is easier to rely on.
    if (without_data > found.header->parity || !can_be_made(found.header->layout(), lacks))
      condition |= SHEAF_MPI_GROUP_LOST;
  }
  found.conditions = job_.gather(condition);
  return found;
}

sheaf_mpi_findings_t Survey::describe() const {
  sheaf_mpi_findings_t findings{};
  const Member self = best_.header ? best_.header->members[best_.group.rank()] : Member{};
  findings.conditions = best_.conditions.data();
  findings.data_bytes = self.data_bytes;
  findings.parity_bytes = best_.header ? best_.header->total_bytes() : 0;
  findings.attributes = self.attributes;
  findings.which_parity = best_.which_parity;
  return findings;
}

void Survey::judge() const {
  if (!why_none_.empty()) throw Failure(SHEAF_ERR_UNRECOVERABLE, why_none_);
  if (best_.losses() == 0) return;
  const bool is_unrecoverable = best_.any_has(SHEAF_MPI_GROUP_LOST);
  const auto ranks_without = [&](unsigned part) {
    const unsigned bits = part | (is_unrecoverable ? SHEAF_MPI_GROUP_LOST : 0);
    return name_ranks(job_.size(),
                      [&](int rank) { return (best_.conditions[rank] & bits) == bits; });
  };
  const std::string data = ranks_without(SHEAF_MPI_DATA_LOST);
  const std::string parity = ranks_without(SHEAF_MPI_PARITY_LOST);
  const std::string losses = (data.empty() ? "" : "the data of " + data) +
                             (data.empty() || parity.empty() ? "" : ", and ") +
                             (parity.empty() ? "" : "the parity of " + parity) + hint_;
  if (!is_unrecoverable) throw Failure(SHEAF_ERR_CORRUPT, "missing or changed: " + losses);
  throw Failure(SHEAF_ERR_UNRECOVERABLE,
                "more is missing or changed than parity can rebuild: " + losses);
}

void Survey::require_recoverable() const {
  if (best_.any_has(SHEAF_MPI_GROUP_LOST)) judge();
}

void Survey::rebuild(const Buffer& data, const Buffer& parity) const {
  const Header& header = *best_.header;
  const Member& self = header.members[best_.group.rank()];
  job_.together([&] {
    data.require_size(self.data_bytes);
    parity.require_size(header.total_bytes());
  });

  Outcome outcome;
  Checksums passed{self.data_checksum, self.parity_checksum};
  const Lacks lacks = best_.group.gather(own_condition());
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
    if ((own_condition() & SHEAF_MPI_PARITY_LOST) != 0)
      parity.write(0, header.encode().data(), header.bytes());
  });
}

}  // namespace sheaf::mpi
