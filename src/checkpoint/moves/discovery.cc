#include "discovery.h"

#include "checkpoint/files/patterns.h"
#include "checkpoint/parity/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// 0 if nothing is there. On a shared file system, every machine gets the same.
uint64_t fingerprint_of(const Names& names) {
  std::string fields;
  for (const Path& path : {names.target, names.parity, names.new_parity, data_part(names.target),
                           names.parity_part, numbered(names.target, kSentData, 1),
                           numbered(names.stem, kSentParity, 1), names.kept_parity(1)}) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    for (const int64_t field : {static_cast<int64_t>(status.st_ino), status.st_size,
                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
      put(&fields, field, 8);
    }
  }
  return fields.empty() ? 0 : checksum_of(fields);
}

// Identities on one machine.
struct Place {
  static Place of(const Names& names) {
    return {identity_of(names.target), identity_of(names.parity)};
  }

  uint64_t data;
  uint64_t parity;
};

struct Candidate {
  int rank;
  Place place;
};

// The names of other ranks under which this one sees something that they do not.
std::vector<Candidate> look_around(const Comm& job, const Comm& machine, const Naming& naming,
                                   const Names& own) {
  // So many sites that other machines see alike show a shared file system, where looking is slow
  // and nothing moves.
  constexpr int kEnoughShared = 16;
  struct View {
    uint64_t fingerprint;
    int64_t machine;
  };
  const std::vector<View> owners =
      job.gather(View{fingerprint_of(own), machine.reduce(job.rank(), MPI_MIN)});
  std::vector<Candidate> candidates;
  if (!naming.is_set && put_rank_in(naming.pattern, 0) == naming.pattern) return candidates;
  for (int step = 1, shared = 0;
       step < job.size() && (shared < kEnoughShared || !candidates.empty()); ++step) {
    const int rank = (job.rank() + step) % job.size();
    Outcome().attempt([&] {
      const Names names(naming, rank);
      const uint64_t fingerprint = fingerprint_of(names);
      if (fingerprint == 0) return;
      if (fingerprint != owners[rank].fingerprint)
        return candidates.push_back({rank, Place::of(names)});
      if (owners[rank].machine != owners[job.rank()].machine) ++shared;
    });
  }
  return candidates;
}

// Those who see a site take turns by its rank.
std::vector<Candidate> share_out(const Comm& machine, const std::vector<Candidate>& candidates) {
  const auto key_of = [](const Candidate& candidate) {
    std::string key;
    put(&key, candidate.place.data, 8);
    put(&key, candidate.place.parity, 8);
    return key;
  };
  std::string keys;
  for (const Candidate& candidate : candidates) keys += key_of(candidate);
  std::map<std::string, std::vector<int>> finders;
  machine.share(keys, [&](int finder, const std::string& seen) {
    for (size_t at = 0; at < seen.size(); at += sizeof(Place))
      finders[seen.substr(at, sizeof(Place))].push_back(finder);
  });
  std::vector<Candidate> own;
  for (const Candidate& candidate : candidates) {
    const std::vector<int>& all = finders[key_of(candidate)];
    if (all[candidate.rank % all.size()] == machine.rank()) own.push_back(candidate);
  }
  return own;
}

}  // namespace

std::vector<FoundNames> discover(const Comm& job, const Comm& machine, const Naming& naming,
                                 const Names& own) {
  std::vector<FoundNames> found{{job.rank(), own, true}};
  const std::vector<Place> homes = machine.gather(Place::of(own));
  const auto is_a_home = [&](const Place& place, uint64_t Place::*part) {
    return std::any_of(homes.begin(), homes.end(),
                       [&](const Place& home) { return home.*part == place.*part; });
  };
  for (const auto& [rank, place] : share_out(machine, look_around(job, machine, naming, own))) {
    if (!is_a_home(place, &Place::parity))
      found.push_back({rank, Names(naming, rank), !is_a_home(place, &Place::data)});
  }
  return found;
}

}  // namespace sheaf::checkpoint
