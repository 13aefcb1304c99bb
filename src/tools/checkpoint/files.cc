#include "files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace sheaf::checkpoint {
namespace {

void must_for(const char* verb, const Path& path, bool succeeded) {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  throw mpi::Failure(SHEAF_ERR_DEVICE,
                     std::string("cannot ") + verb + " '" + path.native() + "': " + cause);
}

[[noreturn]] void refuse_to_share(const Path& path) {
  throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "another rank or job is writing '" + path.native() +
                                                "'; two must not be given the same file");
}

// `move` is pread or pwrite.
template <class Bytes, class Move>
int move_all(Move move, const void* descriptor, uint64_t offset, Bytes* bytes, size_t count) {
  while (count > 0) {
    const ssize_t moved =
        move(*static_cast<const int*>(descriptor), bytes, count, static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return moved < 0 ? errno : ENODATA;
    bytes += moved;
    offset += moved;
    count -= moved;
  }
  return 0;
}

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

// Some file systems cannot do this, and nor can a user who may not list the folder.
void sync_folder_of(const Path& file) {
  const int folder = open(folder_of(file).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 || fsync(folder) != 0 ? errno : 0;
  if (folder >= 0) close(folder);
  errno = error;
  must_for("sync", folder_of(file), error == 0 || error == EINVAL || error == EACCES);
}

bool is_there(const Path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

}  // namespace

File::File(Path path) : path_(std::move(path)) {
  buffer_.size = sizeof buffer_;
  buffer_.name = path_.c_str();
  buffer_.context = &descriptor_;
  buffer_.read = [](void* file, uint64_t offset, void* into, size_t bytes) {
    return move_all(pread, file, offset, static_cast<char*>(into), bytes);
  };
  buffer_.write = [](void* file, uint64_t offset, const void* from, size_t bytes) {
    return move_all(pwrite, file, offset, static_cast<const char*>(from), bytes);
  };
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

InputFile::InputFile(Path path) : File(std::move(path)) {
  // To open a FIFO would otherwise wait.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0 && (errno == ENOENT || errno == EIO || errno == ESTALE || errno == EUCLEAN))
    return;
  must_for("open", path_, descriptor_ >= 0 && fstat(descriptor_, &opened_) == 0);
  if (!S_ISREG(opened_.st_mode))
    throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "'" + path_.native() + "' is not a regular file");
  buffer_.bytes = opened_.st_size;
}

void InputFile::sync() const {
  must_for("sync", path_, fsync(descriptor_) == 0 || errno == EINVAL);
  sync_folder_of(path_);
}

void InputFile::require_unchanged() const {
  struct stat now {};
  if (stat(path_.c_str(), &now) == 0 && now.st_ino == opened_.st_ino &&
      now.st_size == opened_.st_size && now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
      now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec) {
    return;
  }
  throw mpi::Failure(SHEAF_ERR_CORRUPT, "'" + path_.native() + "' changed while it was being read");
}

OutputFile::OutputFile(Path path, uint64_t bytes) : File(std::move(path)) {
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor_ < 0 && errno == EEXIST) refuse_to_share(path_);
  must_for("create", path_, descriptor_ >= 0);
  flock(descriptor_, LOCK_EX);  // a file system with no locks goes without
  buffer_.bytes = bytes;
}

OutputFile::~OutputFile() {
  if (!is_kept_) unlink(path_.c_str());
}

void OutputFile::finish(uint32_t permissions) {
  // A file system with no permissions refuses them.
  const bool is_set = fchmod(descriptor_, permissions) == 0 || errno == EPERM || errno == ENOTSUP;
  must_for("write", path_, is_set && fsync(descriptor_) == 0);
  sync_folder_of(path_);
}

void require_unused(const Path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  const bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  if (is_locked) refuse_to_share(file);
}

void make_folders_for(const Path& file) {
  Path folder;
  for (const Path& part : file.parent_path()) {
    if (is_there(folder /= part)) continue;
    must_for("make", folder, mkdir(folder.c_str(), 0777) == 0 || errno == EEXIST);
    sync_folder_of(folder);
  }
}

void remove_if_there(const Path& file) {
  if (is_there(file)) must_for("remove", file, unlink(file.c_str()) == 0 || errno == ENOENT);
}

void rename_durably(const Path& from, const Path& to) {
  must_for("replace", to, rename(from.c_str(), to.c_str()) == 0);
  sync_folder_of(to);
}

Path set_aside(const Path& file) {
  if (!is_there(file)) return {};
  for (int number = 1;; ++number) {
    Path aside = file.native() + ".replaced-" + std::to_string(number);
    if (is_there(aside)) continue;
    must_for("rename", file, rename(file.c_str(), aside.c_str()) == 0);
    return aside;
  }
}

}  // namespace sheaf::checkpoint
