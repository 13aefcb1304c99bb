// What lies under one rank's names, as this rank sees them. Any of it may be another rank's.
#pragma once

#include <deque>

#include "folder_stream.h"
#include "names.h"
#include "parity_file.h"

namespace sheaf::checkpoint {

constexpr int kNoRank = -1;

struct Found {
  Found(Path path, bool was_sent) : path(std::move(path)), was_sent(was_sent) {}

  Path path;
  bool was_sent;  // it has a name that a restore gives to what it has copied
  // These come from the survey.
  int owner = kNoRank;
  bool is_in_place = false;  // it is this rank's own, and stays
};

struct FoundParity : Found {
  FoundParity(const Path& path, bool was_sent) : Found(path, was_sent), file(path) {}

  InputFile file;
  SharedManifest manifest;  // from its trailer, if the site has a folder
};

// One way to take a folder: by a manifest that was stored, or as all that it holds now.
class FolderView {
 public:
  FolderView(const Path& root, SharedManifest stored);
  // Its files are read only if none of the others has proved to fit.
  FolderView(const Path& root, std::shared_ptr<Manifest> scanned,
             const std::deque<FolderView>& others);

  const sheaf_mpi_buffer_t* buffer() const { return &buffer_; }
  const FolderReader& reader() const { return reader_; }

 private:
  bool complete_scan();

  const Path root_;
  FolderReader reader_;
  sheaf_mpi_buffer_t buffer_;
  std::shared_ptr<Manifest> scanned_;  // until it has its checksums
  const std::deque<FolderView>* others_ = nullptr;
};

struct FoundData : Found {
  FoundData(const Path& path, bool was_sent, const std::vector<SharedManifest>& manifests);

  // One for a file, and one for each view of a folder.
  std::vector<const sheaf_mpi_buffer_t*> buffers() const;

  std::optional<InputFile> file;
  std::deque<FolderView> views;
  SharedManifest manifest;  // of the view that is its owner's
};

struct Site {
  // Throws if something there cannot be opened.
  Site(int rank, Names given);

  bool has_anything() const;

  int rank;
  Names names;
  // Names::parity and Names::new_parity, whether they exist or not, and then what was sent.
  std::deque<FoundParity> parities;
  // Names::target, whether it exists or not, and then what was sent.
  std::deque<FoundData> data;
};

// Collective. This rank's own site, and then other ranks' that lie on its node and not on theirs.
// Of the ranks of a machine that see the same one, only one gets it. One that cannot be opened may
// have nothing to do with this job, so that only leaves its reason in `passed_over`.
std::deque<Site> find_sites(const mpi::Comm& job, const std::string& pattern, const Names& own,
                            std::string* passed_over);

}  // namespace sheaf::checkpoint
