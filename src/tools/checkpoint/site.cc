#include "site.h"

#include <map>

#include "scan.h"

namespace sheaf::checkpoint {
namespace {

std::vector<Path> find_sent(const Path& path, const char* suffix) {
  std::vector<Path> sent;
  for (Path next; is_there(next = numbered(path, suffix, static_cast<int>(sent.size()) + 1));)
    sent.push_back(next);
  return sent;
}

// 0 if nothing is there. On a shared file system, every machine gets the same.
uint64_t fingerprint_of(const Names& names) {
  std::string fields;
  for (const Path& path :
       {names.target, names.parity, names.new_parity, names.rebuilt_data, names.rebuilt_parity,
        numbered(names.target, kSentData, 1), numbered(names.data, kSentParity, 1)}) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    for (const int64_t field : {static_cast<int64_t>(status.st_ino), status.st_size,
                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
      mpi::put(&fields, field, 8);
    }
  }
  return fields.empty() ? 0 : mpi::checksum_of(fields);
}

// Identities on one machine.
struct Place {
  static Place of(const Names& names) {
    return {identity_of(names.target), identity_of(names.parity)};
  }

  uint64_t data;
  uint64_t parity;
};

struct Sighting {
  int rank;
  Place place;
};

// The names of other ranks under which this one sees something that they do not.
std::vector<Sighting> look_around(const mpi::Comm& job, const mpi::Comm& machine,
                                  const std::string& pattern, const Names& own) {
  // So many sites that other machines see alike show a shared file system, where looking is slow
  // and nothing moves.
  constexpr int kEnoughShared = 16;
  struct View {
    uint64_t fingerprint;
    int64_t machine;
  };
  const std::vector<View> owners =
      job.gather(View{fingerprint_of(own), machine.reduce(job.rank(), MPI_MIN)});
  std::vector<Sighting> sightings;
  if (!has_rank_in(pattern)) return sightings;
  for (int step = 1, shared = 0;
       step < job.size() && (shared < kEnoughShared || !sightings.empty()); ++step) {
    const int rank = (job.rank() + step) % job.size();
    try_on_disk([&] {
      const Names names(pattern, rank);
      const uint64_t fingerprint = fingerprint_of(names);
      if (fingerprint == 0) return;
      if (fingerprint != owners[rank].fingerprint)
        return sightings.push_back({rank, Place::of(names)});
      if (owners[rank].machine != owners[job.rank()].machine) ++shared;
    });
  }
  return sightings;
}

// Those who see a site take turns by its rank.
std::vector<Sighting> share_out(const mpi::Comm& machine, const std::vector<Sighting>& sightings) {
  const auto key_of = [](const Sighting& sighting) {
    std::string key;
    mpi::put(&key, sighting.place.data, 8);
    mpi::put(&key, sighting.place.parity, 8);
    return key;
  };
  std::string keys;
  for (const Sighting& sighting : sightings) keys += key_of(sighting);
  std::map<std::string, std::vector<int>> seers;
  for (int seer = 0; seer < machine.size(); ++seer) {
    const std::string seen = machine.broadcast(keys, seer);
    for (size_t at = 0; at < seen.size(); at += sizeof(Place))
      seers[seen.substr(at, sizeof(Place))].push_back(seer);
  }
  std::vector<Sighting> own;
  for (const Sighting& sighting : sightings) {
    const std::vector<int>& all = seers[key_of(sighting)];
    if (all[sighting.rank % all.size()] == machine.rank()) own.push_back(sighting);
  }
  return own;
}

}  // namespace

FolderView::FolderView(const Path& root, SharedManifest stored)
    : root_(root), reader_(root, std::move(stored)), buffer_(*reader_.buffer()) {}

FolderView::FolderView(const Path& root, std::shared_ptr<Manifest> scanned,
                       const std::deque<FolderView>& others)
    : FolderView(root, scanned) {
  scanned_ = std::move(scanned);
  others_ = &others;
  buffer_.context = this;
  buffer_.read = [](void* context, uint64_t offset, void* into, size_t count) {
    auto& self = *static_cast<FolderView*>(context);
    return self.scanned_ && !self.complete_scan() ? ENOENT : self.reader_.read(offset, into, count);
  };
}

bool FolderView::complete_scan() {
  const auto fits = [](const FolderView& other) { return other.reader_.has_read_all(); };
  if (std::any_of(others_->begin(), others_->end(), fits)) return false;
  mpi::Outcome outcome;
  outcome.attempt([&] { read_checksums(root_, scanned_); });
  if (outcome.is_good()) scanned_.reset();
  return outcome.is_good();
}

FoundData::FoundData(const Path& path, bool was_sent, const std::vector<SharedManifest>& manifests)
    : Found(path, was_sent) {
  if (!is_folder(path)) {
    if (!file.emplace(path).exists()) file.reset();
    return;
  }
  for (const SharedManifest& stored : manifests) views.emplace_back(path, stored);
  // A folder that cannot be scanned is not all that was protected, but may still hold it.
  mpi::Outcome().attempt([&] { views.emplace_back(path, Scan(path).manifest, views); });
}

std::vector<const sheaf_mpi_buffer_t*> FoundData::buffers() const {
  std::vector<const sheaf_mpi_buffer_t*> all;
  if (file) all.push_back(file->buffer());
  for (const FolderView& view : views) all.push_back(view.buffer());
  return all;
}

Site::Site(int rank, Names given) : rank(rank), names(std::move(given)) {
  parities.emplace_back(names.parity, false);
  parities.emplace_back(names.new_parity, false);
  for (const Path& sent : find_sent(names.data, kSentParity)) parities.emplace_back(sent, true);

  const std::vector<Path> sent_data = find_sent(names.target, kSentData);
  std::vector<SharedManifest> manifests;
  const auto read_trailers = [&](bool were_sent) {
    for (FoundParity& parity : parities) {
      if (parity.was_sent != were_sent || !(parity.manifest = read_trailer(parity.file))) continue;
      const auto same = std::find_if(manifests.begin(), manifests.end(), [&](const auto& other) {
        return other->encoded() == parity.manifest->encoded();
      });
      parity.manifest = same != manifests.end() ? *same : manifests.emplace_back(parity.manifest);
    }
  };
  if (is_folder(names.target) || !sent_data.empty()) read_trailers(false);
  // Parity is sent after its folder. It must not claim a later one that happens to hold its files.
  data.emplace_back(names.target, false, manifests);
  if (!sent_data.empty()) read_trailers(true);
  for (const Path& sent : sent_data) data.emplace_back(sent, true, manifests);
}

bool Site::has_anything() const {
  const auto is_present = [](const Found& found) { return is_there(found.path); };
  return std::any_of(data.begin(), data.end(), is_present) ||
         std::any_of(parities.begin(), parities.end(), is_present);
}

std::deque<Site> find_sites(const mpi::Comm& job, const std::string& pattern, const Names& own,
                            std::string* passed_over) {
  std::deque<Site> sites;
  job.together([&] { sites.emplace_back(job.rank(), own); });
  const mpi::Comm machine = job.this_machine();
  const std::vector<Place> homes = machine.gather(Place::of(own));
  const auto is_a_home = [&](const Place& place, uint64_t Place::*part) {
    return std::any_of(homes.begin(), homes.end(),
                       [&](const Place& home) { return home.*part == place.*part; });
  };
  for (const Sighting& seen : share_out(machine, look_around(job, machine, pattern, own))) {
    // Links may lead another rank's names to what a rank of this machine answers for.
    if (is_a_home(seen.place, &Place::parity)) continue;
    mpi::Outcome outcome;
    outcome.attempt([&] {
      Site& site = sites.emplace_back(seen.rank, Names(pattern, seen.rank));
      if (is_a_home(seen.place, &Place::data)) site.data.clear();
    });
    if (!outcome.is_good()) *passed_over = outcome.message();
  }
  return sites;
}

}  // namespace sheaf::checkpoint
