#include "files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "names.h"

namespace sheaf::checkpoint {

File::File(Path path) : path_(std::move(path)) {
  buffer_.size = sizeof buffer_;
  buffer_.name = path_.c_str();
  buffer_.context = &descriptor_;
  buffer_.read = [](void* file, uint64_t offset, void* into, size_t bytes) {
    return static_cast<const Descriptor*>(file)->read(offset, into, bytes);
  };
  buffer_.write = [](void* file, uint64_t offset, const void* from, size_t bytes) {
    return static_cast<const Descriptor*>(file)->write_with_holes(offset, from, bytes);
  };
}

InputFile::InputFile(Path path) : File(std::move(path)) {
  descriptor_ = open_to_read(AT_FDCWD, path_.c_str());
  if (!descriptor_ && (errno == ENOENT || errno == EIO || errno == ESTALE || errno == EUCLEAN))
    return;
  must_for("open", path_, exists() && fstat(descriptor_.get(), &opened_) == 0);
  if (!S_ISREG(opened_.st_mode))
    throw mpi::Failure(SHEAF_ERR_INVALID_ARG, quote(path_) + " is not a regular file or a folder");
  buffer_.bytes = opened_.st_size;
}

void InputFile::sync() const {
  must_for("sync", path_, fsync(descriptor_.get()) == 0 || errno == EINVAL);
  sync_folder_of(path_);
}

bool InputFile::is_unchanged_at(const Path& path) const {
  struct stat now {};
  return stat(path.c_str(), &now) == 0 && now.st_ino == opened_.st_ino &&
         now.st_size == opened_.st_size && now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec;
}

OutputFile::OutputFile(Path path, uint64_t bytes) : File(std::move(path)) {
  descriptor_ = create_new(AT_FDCWD, path_.c_str());
  if (!descriptor_ && errno == EEXIST) refuse_to_share(path_);
  must_for("create", path_, static_cast<bool>(descriptor_));
  flock(descriptor_.get(), LOCK_EX);  // a file system with no locks goes without
  buffer_.bytes = bytes;
  if (ftruncate(descriptor_.get(), static_cast<off_t>(bytes)) == 0) return;
  const int error = errno;
  unlink(path_.c_str());
  errno = error;
  fail_to("write", path_);
}

OutputFile::~OutputFile() {
  if (!is_kept_) unlink(path_.c_str());
}

void OutputFile::finish(uint32_t permissions) {
  must_for("write", path_, descriptor_.set_mode(permissions) == 0 && fsync(descriptor_.get()) == 0);
  sync_folder_of(path_);
}

HeldHeader::HeldHeader(const OutputFile& parity) : file_(*parity.buffer()), buffer_(file_) {
  buffer_.context = this;
  buffer_.write = [](void* context, uint64_t offset, const void* from, size_t bytes) {
    auto& self = *static_cast<HeldHeader*>(context);
    if (offset != 0) return self.file_.write(self.file_.context, offset, from, bytes);
    self.header_.assign(static_cast<const char*>(from), bytes);
    return 0;
  };
  buffer_.read = [](void* context, uint64_t offset, void* into, size_t bytes) {
    const auto& self = *static_cast<HeldHeader*>(context);
    const int error = self.file_.read(self.file_.context, offset, into, bytes);
    if (offset < self.header_.size()) self.header_.copy(static_cast<char*>(into), bytes, offset);
    return error;
  };
}

void HeldHeader::release() const {
  errno = file_.write(file_.context, 0, header_.data(), header_.size());
  must_for("write", file_.name, errno == 0);
}

void refuse_to_share(const Path& path) {
  throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "another rank or job is writing " + quote(path) +
                                                "; two must not be given the same file");
}

void require_unused(const Path& path) {
  const Descriptor opened = open_to_read(AT_FDCWD, path.c_str());
  if (opened && flock(opened.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse_to_share(path);
}

void remove_if_there(const Path& file) {
  if (is_there(file)) must_for("remove", file, unlink(file.c_str()) == 0 || errno == ENOENT);
}

// NFS may report a failure for a rename that it has done.
bool rename_at(int from_folder, const char* from, int to_folder, const char* to) {
  struct stat before {};
  struct stat after {};
  if (fstatat(from_folder, from, &before, AT_SYMLINK_NOFOLLOW) != 0) return false;
  if (renameat(from_folder, from, to_folder, to) == 0) return true;
  const int error = errno;
  const bool is_done =
      fstatat(to_folder, to, &after, AT_SYMLINK_NOFOLLOW) == 0 && after.st_ino == before.st_ino;
  errno = error;
  return is_done;
}

void rename_durably(const Path& from, const Path& to) {
  must_for("replace", to, rename_at(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str()));
  sync_folder_of(to);
}

Path set_aside(const Path& path, const Path& named_after) {
  if (!is_there(path) || rmdir(path.c_str()) == 0) return {};
  Path aside = first_free(named_after, kReplaced);
  must_for("rename", path, rename_at(AT_FDCWD, path.c_str(), AT_FDCWD, aside.c_str()));
  return aside;
}

}  // namespace sheaf::checkpoint
