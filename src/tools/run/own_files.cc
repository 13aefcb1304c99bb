#include "own_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>

namespace sheaf::run {

OwnFolders own_folders() {
  const Path library = weakly_canonical(real_folder("/proc/self/exe") /
                                        Path(SHEAF_LIBDIR).lexically_relative(SHEAF_BINDIR));
  const Path own = library / "sheaf";
  if (!is_directory(own)) throw std::runtime_error("Sheaf's components are not in " + own.string());
  return {library, own / "ucc", own / "openmpi", own / "isal", own / "collectives"};
}

// A link in the place of a folder would lead our writes into the UCC install.
void make_private_folder(const Path& folder) {
  struct stat status {};
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail_to_make(folder);
  if (lstat(folder.c_str(), &status) != 0) fail_to_make(folder);
  if (S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & 077) == 0) return;
  throw std::runtime_error(folder.string() +
                           " is not a folder that is private to you; remove it, or set TMPDIR");
}

// LD_PRELOAD cannot hold every name, and a batch system's TMPDIR may not exist on this node.
Path private_folder() {
  std::error_code ignored;
  Path base = canonical(Path(variable("TMPDIR")), ignored);
  if (base.empty() || base.native().find_first_of(" :$") != std::string::npos) base = "/tmp";
  struct stat status {};
  if (stat(base.c_str(), &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    throw std::runtime_error("any user may replace what is in " + base.string() +
                             "; set TMPDIR to a safer folder");
  }
  Path folder = base / ("sheaf-" + std::to_string(geteuid()));
  make_private_folder(folder);
  return folder;
}

Path avoiding(const char* characters, const Path& path) {
  if (path.native().find_first_of(characters) == std::string::npos) return path;
  Path link =
      private_folder() / (path.filename().native() + "-" + std::to_string(hash_value(path)));
  if (symlink(path.c_str(), link.c_str()) != 0 && errno != EEXIST) fail_to_make(link);
  return link;
}

}  // namespace sheaf::run
