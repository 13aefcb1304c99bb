#include "folder_stream.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "files.h"

namespace sheaf::checkpoint {
namespace {

size_t next_with_contents(const Tree& tree, size_t index) {
  while (tree[++index].bytes == 0) {
  }
  return index;
}

}  // namespace

FolderReader::FolderReader(const Path& root, SharedManifest manifest, const Path& fallback)
    : root_(root), manifest_(std::move(manifest)), tree_(root, manifest_) {
  if (!fallback.empty()) fallback_.emplace(fallback, manifest_);
  buffer_.size = sizeof buffer_;
  buffer_.bytes = manifest_->stream_bytes();
  buffer_.name = root_.c_str();
  buffer_.context = this;
  buffer_.read = [](void* self, uint64_t offset, void* into, size_t count) {
    return static_cast<FolderReader*>(self)->read(offset, into, count);
  };
}

int FolderReader::read(uint64_t offset, void* into, size_t count) {
  if (offset == 0) {
    outcome_ = {};
    position_ = index_ = within_ = 0;
  }
  if (offset != position_ || count > buffer_.bytes - offset) return ESPIPE;
  outcome_.attempt([&] {
    while (position_ < offset + count)
      position_ +=
          read_some(static_cast<char*>(into) + (position_ - offset), offset + count - position_);
  });
  return outcome_.is_good() ? 0 : EIO;
}

size_t FolderReader::read_some(char* into, size_t most) {
  const std::string& encoded = manifest_->encoded();
  if (position_ < encoded.size()) return encoded.copy(into, most, position_);
  if (within_ == 0) {
    index_ = next_with_contents(tree_, index_);
    file_ = (fallback_ && !tree_.status_of(index_) ? *fallback_ : tree_).open_file(index_);
    checksum_.reset();
  }
  const Entry& entry = tree_[index_];
  const size_t count = std::min<uint64_t>(most, entry.bytes - within_);
  if ((errno = file_.read(within_, into, count)) != 0) fail_to("read", tree_.path_of(index_));
  checksum_.add(into, count);
  if ((within_ += count) < entry.bytes) return count;
  within_ = 0;
  file_ = Descriptor();
  if (checksum_.value() != entry.checksum) throw_changed(tree_.path_of(index_));
  return count;
}

FolderWriter::FolderWriter(Path root, uint64_t bytes, Path existing)
    : root_(std::move(root)), existing_root_(std::move(existing)) {
  const bool is_made = mkdir(root_.c_str(), S_IRWXU) == 0;
  if (!is_made && errno == EEXIST) refuse_to_share(root_);
  must_for("make", root_, is_made);
  lock_ = open_folder(AT_FDCWD, root_.c_str());
  flock(lock_.get(), LOCK_EX);  // a file system with no locks goes without
  buffer_.size = sizeof buffer_;
  buffer_.bytes = bytes;
  buffer_.name = root_.c_str();
  buffer_.context = this;
  buffer_.write = [](void* self, uint64_t offset, const void* from, size_t count) {
    return static_cast<FolderWriter*>(self)->write(offset, from, count);
  };
  buffer_.read = [](void* self, uint64_t offset, void* into, size_t count) {
    std::optional<FolderReader>& reader = static_cast<FolderWriter*>(self)->reader_;
    return reader ? reader->read(offset, into, count) : ENODATA;
  };
}

FolderWriter::~FolderWriter() {
  if (!is_kept_) mpi::Outcome().attempt([&] { remove_tree(root_); });
}

int FolderWriter::write(uint64_t offset, const void* from, size_t count) {
  if (offset != position_ || count > buffer_.bytes - offset) return ESPIPE;
  outcome_.attempt([&] {
    while (position_ < offset + count) {
      const char* next = static_cast<const char*>(from) + (position_ - offset);
      const size_t most = offset + count - position_;
      position_ += manifest_ ? take_contents(next, most) : take_manifest(next, most);
    }
    if (manifest_ && position_ == buffer_.bytes) reader_.emplace(root_, manifest_, existing_root_);
  });
  return outcome_.is_good() ? 0 : EIO;
}

size_t FolderWriter::take_manifest(const char* from, size_t most) {
  const auto refuse = [&] {
    throw mpi::Failure(SHEAF_ERR_CORRUPT,
                       "the list of files for " + quote(root_) + " is not sound");
  };
  const bool knows_size = encoded_.size() >= Manifest::kSizeBytes;
  const uint64_t size =
      knows_size ? mpi::get(encoded_, 0, Manifest::kSizeBytes) : Manifest::kSizeBytes;
  if (size <= encoded_.size() || size > std::min<uint64_t>(Manifest::kMostBytes, buffer_.bytes))
    refuse();
  const size_t count = std::min<uint64_t>(most, size - encoded_.size());
  encoded_.reserve(size);
  encoded_.append(from, count);
  if (!knows_size || encoded_.size() < size) return count;

  SharedManifest parsed = Manifest::parse(std::move(encoded_));
  if (!parsed || parsed->stream_bytes() != buffer_.bytes) refuse();
  manifest_ = std::move(parsed);
  tree_.emplace(root_, manifest_, Tree::MissingFolders::kMake);
  if (!existing_root_.empty()) existing_.emplace(existing_root_, manifest_);
  return count;
}

size_t FolderWriter::take_contents(const char* from, size_t most) {
  if (within_ == 0) {
    index_ = next_with_contents(*tree_, index_);
    if (!existing_ || !existing_->has_contents(index_)) create_file();
  }
  const Entry& entry = (*tree_)[index_];
  const size_t count = std::min<uint64_t>(most, entry.bytes - within_);
  if (file_ && (errno = file_.write_with_holes(within_, from, count)) != 0)
    fail_to("write", tree_->path_of(index_));
  if ((within_ += count) < entry.bytes) return count;
  within_ = 0;
  file_ = Descriptor();
  return count;
}

void FolderWriter::create_file() {
  const Entry& entry = (*tree_)[index_];
  const Descriptor& parent = tree_->parent_of(index_);
  if (parent) file_ = create_new(parent.get(), entry.name);
  if (!file_ || ftruncate(file_.get(), static_cast<off_t>(entry.bytes)) != 0)
    fail_to("write", tree_->path_of(index_));
}

}  // namespace sheaf::checkpoint
