#include "parity_file.h"

#include <sys/file.h>
#include <unistd.h>

namespace sheaf::checkpoint {
namespace {

[[noreturn]] void refuse_to_share(const Path& path) {
  refuse("another rank or job is writing " + quote(path) + "; two must not be given the same file");
}

}  // namespace

ParityFile::ParityFile(Path path, Descriptor file)
    : Stream(0, quote(path)), path_(std::move(path)), file_(std::move(file)) {}

ParityFile::ParityFile(Path path) : ParityFile(std::move(path), Descriptor()) {
  file_ = open_as_owner(AT_FDCWD, path_.c_str(), 0);
  if (!file_ && (errno == ENOENT || errno == EIO || errno == ESTALE || errno == EUCLEAN)) return;
  struct stat status {};
  must_for("open", path_, file_ && fstat(file_.get(), &status) == 0);
  if (!S_ISREG(status.st_mode)) refuse(quote(path_) + " is not a regular file");
  bytes_ = status.st_size;
}

bool ParityFile::is_trusted() const {
  struct stat status {};
  return fstat(file_.get(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & S_IWOTH) == 0;
}

void ParityFile::read(uint64_t offset, void* into, size_t count) {
  if ((errno = file_.read(offset, into, count)) != 0) fail_to("read", path_);
}

void ParityFile::write(uint64_t offset, const void* from, size_t count) {
  if ((errno = file_.write_with_holes(offset, from, count)) != 0) fail_to("write", path_);
}

SharedManifest ParityFile::read_manifest(const std::optional<Header>& header) {
  const SharedManifest implied = header ? manifest_in_header(*header) : nullptr;
  return implied ? implied : Manifest::parse(read_metadata(Manifest::kMaxBytes));
}

bool ParityFile::has_manifest(const Header& header, const Manifest& manifest) {
  return manifest.stored().empty() ||
         (bytes_ == bytes_with_metadata(header, manifest.stored().size()) &&
          read_metadata(Manifest::kMaxBytes) == manifest.stored());
}

void ParityFile::mend_manifest(const Header& header, const Manifest& manifest) {
  ParityFile again(path_, Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC)));
  const int file = again.file_.get();
  must_for("write", path_,
           file >= 0 && ftruncate(file, static_cast<off_t>(header.total_bytes())) == 0);
  again.write_metadata(header, manifest.stored());
  const uint64_t bytes = bytes_with_metadata(header, manifest.stored().size());
  must_for("write", path_,
           file >= 0 && ftruncate(file, static_cast<off_t>(bytes)) == 0 && fsync(file) == 0);
}

NewParityFile::NewParityFile(const Path& path) : ParityFile(path, Descriptor()) {
  file_ = create_new(AT_FDCWD, path.c_str());
  if (!file_ && errno == EEXIST) refuse_to_share(path);
  must_for("create", path, exists());
  flock(file_.get(), LOCK_EX);  // a file system with no locks goes without
}

NewParityFile::~NewParityFile() {
  if (!is_kept_) unlink(path_.c_str());
}

void NewParityFile::begin(const Header& header, const Manifest* manifest) {
  const std::string_view metadata = manifest != nullptr ? manifest->stored() : "";
  bytes_ = bytes_with_metadata(header, metadata.size());
  must_for("write", path_, ftruncate(file_.get(), static_cast<off_t>(bytes_)) == 0);
  write_metadata(header, metadata);
  if (manifest != nullptr && !has_manifest(header, *manifest))
    throw Failure(SHEAF_ERR_CORRUPT, name() + " does not read back");
}

void NewParityFile::finish(const Header& header) {
  commit(header);
  must_for("write", path_, fsync(file_.get()) == 0);
  sync_folder_of(path_);
}

SharedManifest manifest_in_header(const Header& header) {
  constexpr uint32_t kHasFolder = 1U << 31;
  const Member& self = header.self();
  if (header.version > 2 || (header.version == 2 && (self.attributes & kHasFolder) != 0))
    return nullptr;
  Entry file;
  file.access.mode = self.attributes & 07777;
  file.bytes = self.data_bytes;
  file.checksum = self.data_checksum;
  ManifestBuilder builder({}, 1);
  builder.add(file);
  return builder.finish();
}

void require_unused(const Path& path) {
  const Descriptor opened = open_to_read(AT_FDCWD, path.c_str());
  if (opened && flock(opened.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse_to_share(path);
}

}  // namespace sheaf::checkpoint
