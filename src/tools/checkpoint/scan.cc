#include "scan.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "collective/comm.h"
#include "collective/stored_bytes.h"
#include "tree.h"

namespace sheaf::checkpoint {
namespace {

using std::to_string;

[[noreturn]] void refuse(const std::string& why) { throw mpi::Failure(SHEAF_ERR_INVALID_ARG, why); }

uint64_t stamp_of(const std::string& name, const struct statx& status) {
  const uint64_t fields[] = {
      mpi::checksum_of(name),   status.stx_ino,
      status.stx_mode,          status.stx_size,
      status.stx_mtime.tv_nsec, static_cast<uint64_t>(status.stx_mtime.tv_sec)};
  return XXH3_64bits(fields, sizeof fields);
}

class Scanner {
 public:
  Scanner(const Path& root, std::vector<uint64_t>* stamps) : root_(root), stamps_(*stamps) {}

  std::shared_ptr<Manifest> run() {
    struct stat above {};
    must_for("examine", root_, stat(folder_of(root_).c_str(), &above) == 0);
    device_ = above.st_dev;
    visit(AT_FDCWD, root_.native());
    std::shared_ptr<Manifest> manifest = builder_.finish();
    if (!manifest) refuse(quote(root_) + " has too many bytes");
    return manifest;
  }

 private:
  Path here() const {
    Path path;
    for (const std::string* name : way_) path /= *name;
    return path;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  void visit(int at, const std::string& path) {
    const size_t depth = way_.size();
    const std::string_view name = depth == 0 ? std::string_view() : path;
    way_.push_back(&path);
    struct statx status {};
    if (statx(at, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status) != 0)
      fail_to("examine", here());
    check(depth, name, status);
    stamps_.push_back(stamp_of(path, status));
    if (S_ISREG(status.stx_mode)) {
      builder_.add(depth, Kind::kFile, status.stx_mode, name, status.stx_size);
    } else if (S_ISLNK(status.stx_mode)) {
      const std::string target = read_link(at, path.c_str());
      if (target.empty()) fail_to("read", here());
      builder_.add(depth, Kind::kLink, 0, name, 0, target);
    } else {
      builder_.add(depth, Kind::kFolder, status.stx_mode, name);
      const Descriptor folder = open_folder(at, path.c_str());
      for (const std::string& inner : list(folder)) visit(folder.get(), inner);
    }
    if (builder_.encoded_bytes() > Manifest::kMostBytes) {
      refuse("the list of what is in " + quote(root_) + " takes more than " +
             to_string(Manifest::kMostBytes >> 20) + " MiB, which is the limit");
    }
    way_.pop_back();
  }

  void check(size_t depth, std::string_view name, const struct statx& status) const {
    if (depth > Manifest::kMostDepth) {
      refuse(quote(root_) + " is more than " + to_string(Manifest::kMostDepth) +
             " levels deep, which is the limit");
    }
    if (name.size() > Manifest::kLongestName)
      refuse(quote(here()) + " has a name of more than " + to_string(Manifest::kLongestName) +
             " bytes");
    const bool is_folder = S_ISDIR(status.stx_mode);
    if (!is_folder && !S_ISREG(status.stx_mode) && !S_ISLNK(status.stx_mode))
      refuse(quote(here()) + " is not a regular file, a folder or a link");
    // A restore works beside the folder, and no rename crosses from one mount to another.
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ||
        (is_folder && makedev(status.stx_dev_major, status.stx_dev_minor) != device_)) {
      refuse(quote(here()) +
             " is a mount point; a folder must lie wholly on the mount that holds its name");
    }
  }

  std::vector<std::string> list(const Descriptor& folder) {
    std::vector<std::string> names;
    if (!folder || (errno = folder.list(Manifest::kMostEntries - listed_, &names)) != 0)
      fail_to("list", here());
    if ((listed_ += names.size()) > Manifest::kMostEntries) {
      refuse(quote(root_) + " holds more than " + to_string(Manifest::kMostEntries) +
             " files, folders and links, which is the limit");
    }
    return names;
  }

  const Path& root_;
  std::vector<uint64_t>& stamps_;
  ManifestBuilder builder_;
  std::vector<const std::string*> way_;  // from the root's path to the entry in hand
  dev_t device_ = 0;
  size_t listed_ = 0;
};

}  // namespace

Scan::Scan(const Path& root) : root(root) { manifest = Scanner(root, &stamps).run(); }

void Scan::require_unchanged() const {
  const Scan now(root);
  const auto [own, other] =
      std::mismatch(stamps.begin(), stamps.end(), now.stamps.begin(), now.stamps.end());
  if (own == stamps.end() && other == now.stamps.end()) return;
  throw_torn(Tree(root, manifest).path_of(own != stamps.end() ? own - stamps.begin() : 0));
}

void read_checksums(const Path& root, const std::shared_ptr<Manifest>& manifest) {
  Tree tree(root, manifest);
  manifest->set_checksums([&](size_t index) { return tree.checksum_of_file(index); });
}

}  // namespace sheaf::checkpoint
