#include "contents.h"

#include "scan.h"

namespace sheaf::checkpoint {

// Moves on to the next byte of a file that is in no hole. Returns false at the stream's end.
bool ContentCursor::find_contents() {
  for (;;) {
    for (; next_hole_ < entry_.holes.size() && entry_.holes[next_hole_].offset == within_;
         ++next_hole_) {
      on_hole(entry_.holes[next_hole_]);
      within_ = entry_.holes[next_hole_].end;
    }
    if (within_ < entry_.bytes) return true;
    if (entry_.bytes != 0) end_file(next_index_ - 1, std::exchange(entry_, {}), 0);
    if (next_index_ == manifest_->size()) return false;
    entry_ = (*manifest_)[next_index_++];
    within_ = next_hole_ = 0;
    if (entry_.bytes != 0) begin_file(next_index_ - 1, entry_);
  }
}

void ContentCursor::advance(uint64_t offset, char* bytes, size_t count) {
  if (offset == 0) {
    position_ = next_index_ = within_ = next_hole_ = 0;
    entry_ = {};
  }
  if (count == 0 && offset != position_) return;
  if (offset != position_ || count > manifest_->data_bytes() - offset)
    throw std::logic_error("a stream is used out of order");
  const std::string_view stored = manifest_->stored();
  const std::string_view part = stored.substr(std::min<uint64_t>(offset, stored.size()), count);
  on_manifest(part, bytes);
  position_ += count;
  if (position_ < stored.size()) return;
  for (size_t done = part.size(), piece = 0; find_contents() && done < count; done += piece) {
    const bool has_hole = next_hole_ < entry_.holes.size();
    piece = std::min<uint64_t>(
        count - done, (has_hole ? entry_.holes[next_hole_].offset : entry_.bytes) - within_);
    if (const int error = on_contents(within_, bytes + done, piece))
      end_file(next_index_ - 1, entry_, error);
    within_ += piece;
  }
}

ContentReader::ContentReader(const Path& root, const SharedManifest& manifest, const Path& fallback)
    : Stream(manifest->data_bytes(), quote(root)), ContentCursor(manifest), tree_(root, manifest) {
  if (!fallback.empty()) fallback_.emplace(fallback, manifest);
}

void ContentReader::begin_file(size_t index, const Entry&) {
  Tree& tree = tree_with(index);
  Outcome opened;
  opened.attempt([&] { file_ = tree.open_file(index); });
  if (!opened.is_good()) file_ = tree.open_file(tree.surviving_name(index));
  checksum_.reset();
  has_holes_ = true;
}

int ContentReader::on_contents(uint64_t offset, char* bytes, size_t count) {
  const int error = file_.read(offset, bytes, count);
  checksum_.add(bytes, count);
  return error;
}

void ContentReader::end_file(size_t index, const Entry& entry, int error) {
  file_ = Descriptor();
  if ((errno = error) != 0) fail_to("read", tree_.path_of(index));
  if (!has_holes_ || checksum_.value() != entry.checksum) throw_changed(tree_.path_of(index));
}

SharedManifest ContentReader::observe(const Path& home, bool is_sound) {
  Origin origin = manifest()->origin();
  origin.above = access_above(home);
  ManifestBuilder builder(origin);
  for (size_t i = 0; i < tree_.size(); ++i) {
    Entry entry = tree_[i];
    // The ways of a copy under a temporary name stand for those at home.
    Tree& tree = entry.is_way() && fallback_ ? *fallback_ : tree_with(i);
    const std::optional<struct stat> status = tree.status_of(i);
    Access present;
    const bool is_alike = entry.kind != Kind::kLink && status &&
                          (entry.is_folder() ? S_ISDIR(status->st_mode) : S_ISREG(status->st_mode));
    if (is_alike && present.read(tree.open(i))) {
      present.mode &= entry.access.mode & ~unlocked_bits(*status);
      entry.access = is_sound ? present : entry.access.within(present);
      if (is_sound && entry.kind == Kind::kFile) entry.modified = status->st_mtim;
    }
    builder.add(std::move(entry));
  }
  return builder.finish();
}

}  // namespace sheaf::checkpoint
