#include "source.h"

#include <unistd.h>

#include <sstream>

#include "checkpoint/files/ways.h"

namespace sheaf::checkpoint {
namespace {

void require_writable(const Path& folder) {
  must_for("prepare for a restore, which would write in", folder,
           faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) == 0);
}

}  // namespace

Source::Source(const Job& job) : job_(job) {
  const Names& names = job.names;
  job.comm.together([&] { names.require_usable(); });
  if (!names.set.empty()) {
    list_set();
    return;
  }
  job.comm.together([&] {
    if (!is_there(names.target)) {
      const bool has_wildcard = names.stem.native().find_first_of("*?[") != std::string::npos;
      refuse("there is no file or folder " + quote(names.stem) +
             (has_wildcard ? "; wildcards are for sets, which need --name" : ""));
    }
    if (names.target != names.stem) require_writable(folder_of(names.target));
    listing_ = scan_.emplace(scan()).listing;
    origin_ = listing_->origin();
  });
}

Scan Source::scan() const {
  if (job_.names.set.empty()) return Scan::of_root(job_.names.target);
  std::vector<char> ignored(n_patterns_);
  return Scan::of_set(patterns_.match(&ignored), job_.names.set.parent_path());
}

// Ranks may differ in their working folders and their arguments. Zero bytes part the words.
void Source::collect_patterns() {
  std::string words;
  job_.comm.together([&] { words = make_absolute(".").native() + '\0'; });
  for (const std::string& pattern : job_.request.patterns)
    words += put_rank_in(pattern, job_.comm.rank()) + '\0';
  job_.neighbours.share(words, [&](int rank, const std::string& given) {
    std::istringstream all(given);
    std::string folder, pattern;
    std::getline(all, folder, '\0');
    for (size_t number = 0; std::getline(all, pattern, '\0'); ++number)
      patterns_.add(pattern, folder, number, rank);
  });
  n_patterns_ = job_.comm.reduce(static_cast<int64_t>(job_.request.patterns.size()), MPI_MAX);
}

void Source::require_writable_ways() const {
  const Manifest& listing = *scan_->listing;
  for (size_t i = 1, checked = SIZE_MAX; i < listing.size(); ++i) {
    const size_t folder = listing.parent_of(i);
    if (folder == checked || listing[i].is_way() || !listing[folder].is_way()) continue;
    require_writable(Tree(scan_->root, scan_->listing).path_of(checked = folder));
  }
}

void Source::list_set() {
  const Comm &comm = job_.comm, &node = job_.neighbours;
  collect_patterns();
  Selection selection;
  std::vector<char> has_match(n_patterns_);
  comm.together([&] {
    if (node.rank() == 0) selection = patterns_.match(&has_match);
  });
  must_mpi(MPI_Allreduce(MPI_IN_PLACE, has_match.data(), static_cast<int>(n_patterns_), MPI_BYTE,
                         MPI_BOR, comm.get()));
  comm.together([&] {
    for (size_t i = 0; i < job_.request.patterns.size(); ++i) {
      if (has_match[i] == 0)
        refuse(quote(job_.request.patterns[i]) + " matches nothing on any node");
    }
  });
  comm.together([&] {
    if (node.rank() != 0) return;
    const Path folder = job_.names.set.parent_path();
    make_private_folders(folder);
    listing_ = scan_.emplace(Scan::of_set(std::move(selection), folder)).listing;
    require_writable_ways();
  });

  const std::string encoded = node.broadcast(listing_ ? listing_->encoded() : "", 0);
  if (!listing_) listing_ = Manifest::parse(encoded);
  const auto ranks = from_bytes<int>(node.broadcast(scan_ ? as_bytes(scan_->ranks) : "", 0));
  share_ = share_of(*listing_, divide(*listing_, ranks, node.size()), node.rank());
  origin_ = listing_->origin();
  const int first = node.gather(comm.rank()).front();
  for (size_t i = 0; i < share_.size(); ++i) {
    const bool is_shared =
        ranks[i] == Selection::kAnyRank || listing_->kind_of(i) == Kind::kHardLink;
    if (share_[i] && is_shared && !(*listing_)[i].is_way()) origin_.neighbour = first;
  }
}

SharedManifest Source::digest() {
  if (scan_) stamps_ = scan_->stamps();
  if (scan_) scan_->listing.reset();
  const SharedManifest listing = std::move(listing_);
  return checkpoint::digest(job_.names.home_of(*listing), listing, origin_, share_);
}

void Source::require_unchanged() const {
  if (scan_) scan().require_same(stamps_);
}

std::vector<std::string> Source::warnings() const {
  if (!scan_ || scan_->n_links_outside == 0) return {};
  return {"the targets of links are not covered where they lie outside what is protected: " +
          count_of(scan_->n_links_outside, "link") + ", such as " +
          quote(scan_->first_link_outside)};
}

}  // namespace sheaf::checkpoint
