#include "manifest.h"

#include <cstring>

#include "collective/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

using mpi::kChecksumBytes;

constexpr size_t kLongestTarget = 4095;
constexpr uint64_t kLargestStream = uint64_t{1} << 54;

// A restored file's owner is whoever restores it, so it must not be set-user-ID or set-group-ID.
uint32_t mode_bits_of(Kind kind) {
  return kind == Kind::kFolder ? 03777 : kind == Kind::kFile ? 01777 : 0;
}

// After it has run out, it gives zeros and empty text.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }
  bool has_run_out() const { return has_run_out_; }

  uint64_t number(size_t bytes) {
    if ((has_run_out_ |= rest_.size() < bytes)) return 0;
    const uint64_t value = mpi::get(rest_, 0, bytes);
    rest_.remove_prefix(bytes);
    return value;
  }
  const char* text() {
    const size_t length = rest_.find('\0');
    if ((has_run_out_ |= length == std::string_view::npos)) return "";
    const char* start = rest_.data();
    rest_.remove_prefix(length + 1);
    return start;
  }

 private:
  std::string_view rest_;
  bool has_run_out_ = false;
};

bool is_one_name(std::string_view name) {
  return !name.empty() && name.size() <= Manifest::kLongestName && name != "." && name != ".." &&
         name.find('/') == std::string_view::npos;
}

bool is_sensible(const Entry& entry) {
  return (entry.mode & ~mode_bits_of(entry.kind)) == 0 &&
         (entry.kind != Kind::kLink ||
          (*entry.target != '\0' && std::strlen(entry.target) <= kLongestTarget));
}

void overwrite(std::string* text, size_t offset, uint64_t value) {
  std::string field;
  mpi::put(&field, value, 8);
  field.copy(text->data() + offset, field.size());
}

void reseal(std::string* text) {
  const size_t covered = text->size() - kChecksumBytes;
  overwrite(text, covered, mpi::checksum_of({text->data(), covered}));
}

}  // namespace

std::shared_ptr<Manifest> Manifest::parse(std::string encoded) {
  const size_t size = encoded.size();
  if (size <= kSizeBytes + kChecksumBytes || size > kMostBytes ||
      mpi::get(encoded, 0, kSizeBytes) != size || !mpi::is_sealed(encoded, size)) {
    return nullptr;
  }
  std::shared_ptr<Manifest> manifest(new Manifest(std::move(encoded)));
  return manifest->parse_entries() ? manifest : nullptr;
}

bool Manifest::parse_entries() {
  Cursor cursor({encoded_.data() + kSizeBytes, encoded_.size() - kSizeBytes - kChecksumBytes});
  std::vector<uint32_t> latest;  // by depth, down to the last entry
  for (stream_bytes_ = encoded_.size(); !cursor.is_at_end();) {
    Entry entry{};
    const uint64_t kind = cursor.number(1);
    if (kind != 'd' && kind != 'f' && kind != 'l') return false;
    entry.kind = static_cast<Kind>(kind);
    const size_t depth = cursor.number(2);
    entry.mode = cursor.number(2);
    if (entry.kind == Kind::kFile) {
      entry.bytes = cursor.number(8);
      entry.checksum = cursor.number(kChecksumBytes);
    }
    entry.name = cursor.text();
    entry.target = entry.kind == Kind::kLink ? cursor.text() : "";
    if (cursor.has_run_out() || !is_sensible(entry) || entries_.size() > kMostEntries ||
        entry.bytes > kLargestStream - stream_bytes_) {
      return false;
    }
    if (entries_.empty()) {
      if (depth != 0 || entry.kind != Kind::kFolder || *entry.name != '\0') return false;
    } else {
      if (depth == 0 || depth > std::min(latest.size(), kMostDepth) || !is_one_name(entry.name))
        return false;
      entry.parent = latest[depth - 1];
      // The order makes names unique, so nothing can be made beneath a link of the same name.
      if (entries_[entry.parent].kind != Kind::kFolder ||
          (depth < latest.size() && std::strcmp(entries_[latest[depth]].name, entry.name) >= 0)) {
        return false;
      }
    }
    latest.resize(depth);
    latest.push_back(entries_.size());
    entries_.push_back(entry);
    stream_bytes_ += entry.bytes;
  }
  entries_.shrink_to_fit();
  return true;
}

std::string Manifest::path_of(size_t index) const {
  std::string path = entries_[index].name;
  while ((index = entries_[index].parent) != 0)
    path.insert(0, entries_[index].name + std::string("/"));
  return path;
}

void Manifest::set_checksums(const std::function<uint64_t(size_t)>& of_file) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.kind != Kind::kFile) continue;
    entry.checksum = of_file(i);
    overwrite(&encoded_, entry.name - encoded_.data() - kChecksumBytes, entry.checksum);
  }
  reseal(&encoded_);
}

void ManifestBuilder::add(size_t depth, Kind kind, uint32_t mode, std::string_view name,
                          uint64_t bytes, std::string_view target) {
  mpi::put(&encoded_, static_cast<uint8_t>(kind), 1);
  mpi::put(&encoded_, depth, 2);
  mpi::put(&encoded_, mode & mode_bits_of(kind), 2);
  if (kind == Kind::kFile) {
    mpi::put(&encoded_, bytes, 8);
    mpi::put(&encoded_, 0, kChecksumBytes);
  }
  encoded_.append(name).push_back('\0');
  if (kind == Kind::kLink) encoded_.append(target).push_back('\0');
}

size_t ManifestBuilder::encoded_bytes() const { return encoded_.size() + kChecksumBytes; }

std::shared_ptr<Manifest> ManifestBuilder::finish() {
  overwrite(&encoded_, 0, encoded_bytes());
  mpi::seal(&encoded_);
  encoded_.shrink_to_fit();
  return Manifest::parse(std::move(encoded_));
}

}  // namespace sheaf::checkpoint
