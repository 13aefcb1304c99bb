#include "paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>

namespace sheaf::checkpoint {
namespace {

constexpr int kMostLinks = 40;  // as in Linux

uint32_t mode_of(const Path& folder) {
  struct stat status {};
  must_for("examine", folder, stat(folder.c_str(), &status) == 0);
  return status.st_mode & 07777;
}

// Its owner must be able to restore into it. It keeps a set-group-ID bit that it has inherited.
void make_folder(const Path& folder, uint32_t mode) {
  if (mkdir(folder.c_str(), mode != 0 ? mode | S_IRWXU : 0777) != 0) {
    must_for("make", folder, errno == EEXIST);
  } else if (mode != 0) {
    const bool is_set = chmod(folder.c_str(), mode | S_IRWXU | (mode_of(folder) & S_ISGID)) == 0;
    must_for("make", folder, is_set || errno == EPERM || errno == ENOTSUP);
  }
  sync_folder_of(folder);
}

}  // namespace

void fail_to(const char* verb, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw mpi::Failure(SHEAF_ERR_DEVICE,
                     std::string("cannot ") + verb + " " + quote(path) + ": " + cause);
}

void must_for(const char* verb, const Path& path, bool succeeded) {
  if (!succeeded) fail_to(verb, path);
}

void throw_torn(const Path& path) {
  throw mpi::Failure(SHEAF_ERR_CORRUPT, quote(path) + " changed while it was being read");
}

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool is_there(const Path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_folder(const Path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Path follow_links(const Path& path) {
  std::deque<Path> parts(path.begin(), path.end());
  Path followed;
  for (int links = 0; !parts.empty();) {
    const Path part = parts.front();
    parts.pop_front();
    if (part.empty()) continue;  // a link's target may end in a slash
    const Path next = followed / part;
    std::error_code is_no_link;
    const Path target = read_symlink(next, is_no_link);
    if (is_no_link) {
      followed = next;
      continue;
    }
    // The kernel has its own rules on whose links may be followed.
    struct stat status {};
    must_for("follow", next, stat(next.c_str(), &status) == 0 || errno != EACCES);
    errno = ELOOP;
    must_for("follow", path, ++links <= kMostLinks);
    parts.insert(parts.begin(), target.begin(), target.end());
  }
  return followed;
}

FolderModes modes_of_folders(const Path& file) {
  std::error_code error;
  Path folder = canonical(folder_of(file), error);
  FolderModes modes{mode_of(folder_of(file)) & 01777, error ? 0700U : 0777U};
  while (folder.has_relative_path()) modes.above &= mode_of(folder = folder.parent_path());
  modes.own |= S_IRWXU;
  modes.above |= S_IRWXU;
  return modes;
}

void make_folders_for(const Path& file, FolderModes modes) {
  Path folder;
  for (const Path& part : file.parent_path()) {
    if (!is_there(folder /= part))
      make_folder(folder, folder == file.parent_path() ? modes.own : modes.above);
  }
}

// Some file systems cannot do this, and nor can a user who may not list the folder.
void sync_folder_of(const Path& file) {
  const int folder = open(folder_of(file).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 || fsync(folder) != 0 ? errno : 0;
  if (folder >= 0) close(folder);
  errno = error;
  must_for("sync", folder_of(file),
           error == 0 || error == EINVAL || error == EACCES || error == EROFS);
}

}  // namespace sheaf::checkpoint
