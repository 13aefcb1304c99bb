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

struct Sighting {
  int64_t rank;
  uint64_t identity;
};

// The names of other ranks under which this one sees something that they do not.
std::vector<Sighting> look_around(const mpi::Comm& job, const std::string& pattern,
                                  const Names& own) {
  const std::vector<uint64_t> as_owners_see = job.gather(fingerprint_of(own));
  std::vector<Sighting> sightings;
  if (!has_rank_in(pattern)) return sightings;
  for (int rank = 0; rank < job.size(); ++rank) {
    try_on_disk([&] {
      const Names names(pattern, rank);
      const uint64_t fingerprint = fingerprint_of(names);
      if (rank != job.rank() && fingerprint != 0 && fingerprint != as_owners_see[rank])
        sightings.push_back({rank, identity_of(names.target)});
    });
  }
  return sightings;
}

// Those who see a site take turns by its rank. A site that is some rank's own is left to that one.
std::vector<int> share_out(const mpi::Comm& machine, const std::vector<Sighting>& sightings,
                           const Names& own) {
  const std::vector<uint64_t> homes = machine.gather(identity_of(own.target));
  std::string packed;
  for (const Sighting& sighting : sightings) {
    mpi::put(&packed, sighting.rank, 8);
    mpi::put(&packed, sighting.identity, 8);
  }
  std::map<std::pair<int64_t, uint64_t>, std::vector<int>> seers;
  for (int seer = 0; seer < machine.size(); ++seer) {
    const std::string seen = machine.broadcast(packed, seer);
    for (size_t at = 0; at < seen.size(); at += 16)
      seers[{mpi::get(seen, at, 8), mpi::get(seen, at + 8, 8)}].push_back(seer);
  }
  std::vector<int> ranks;
  for (const auto [rank, identity] : sightings) {
    const std::vector<int>& all = seers[{rank, identity}];
    if (all[rank % all.size()] == machine.rank() &&
        std::count(homes.begin(), homes.end(), identity) == 0)
      ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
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
  if (is_folder(names.target) || !sent_data.empty()) {
    for (FoundParity& parity : parities) {
      if (!(parity.manifest = read_trailer(parity.file))) continue;
      const auto same = std::find_if(manifests.begin(), manifests.end(), [&](const auto& other) {
        return other->encoded() == parity.manifest->encoded();
      });
      parity.manifest = same != manifests.end() ? *same : manifests.emplace_back(parity.manifest);
    }
  }
  data.emplace_back(names.target, false, manifests);
  for (const Path& sent : sent_data) data.emplace_back(sent, true, manifests);
}

bool Site::has_anything() const {
  const auto is_present = [](const Found& found) { return is_there(found.path); };
  return std::any_of(data.begin(), data.end(), is_present) ||
         std::any_of(parities.begin(), parities.end(), is_present);
}

std::deque<Site> find_sites(const mpi::Comm& job, const std::string& pattern, const Names& own) {
  std::deque<Site> sites;
  job.together([&] { sites.emplace_back(job.rank(), own); });
  for (const int rank : share_out(job.this_machine(), look_around(job, pattern, own), own)) {
    // What cannot be opened under another rank's name may have nothing to do with this job.
    mpi::Outcome().attempt([&] { sites.emplace_back(rank, Names(pattern, rank)); });
  }
  return sites;
}

}  // namespace sheaf::checkpoint
