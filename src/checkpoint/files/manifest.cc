#include "manifest.h"

#include <cstring>

#include "checkpoint/parity/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

constexpr size_t kMaxTarget = 4095;
constexpr size_t kMaxWays = 2048;  // a path has no more parts
constexpr uint64_t kMaxContents = uint64_t{1} << 54;
// Version 2 has its first entry's kind in this place.
constexpr char kVersion3 = 3;

// A restored file's owner is whoever restores it, so it must not be set-user-ID or set-group-ID.
uint32_t mode_bits_of(const Entry& entry) {
  return entry.is_folder() ? 03777 : entry.kind == Kind::kFile ? 01777 : 0;
}

// The two sides of `code` below. After a Reader has run out, it gives zeros and empty text.
struct Reader {
  std::string_view next(size_t bytes) {
    const std::string_view taken =
        (has_run_out |= rest.size() < bytes) ? "" : rest.substr(0, bytes);
    rest.remove_prefix(taken.size());
    return taken;
  }
  template <class Number>
  void number(Number* value, size_t bytes) {
    const std::string_view field = next(bytes);
    *value = static_cast<Number>(get(field, 0, field.size()));
  }
  void text(const char** value) {
    const size_t length = rest.find('\0');
    *value = (has_run_out |= length == std::string_view::npos) ? "" : next(length + 1).data();
  }
  void block(std::string* value) {
    size_t bytes = 0;
    number(&bytes, 2);
    *value = next(bytes);
  }
  // Each item takes some bytes, so a false count cannot take much memory.
  template <class Item, class Code>
  void list(std::vector<Item>* items, size_t count_bytes, Code code) {
    size_t count = 0;
    number(&count, count_bytes);
    while (items->size() < count && !has_run_out) code(&items->emplace_back());
  }

  std::string_view rest;
  bool has_run_out = false;
};

struct Writer {
  template <class Number>
  void number(const Number* value, size_t bytes) const {
    put(out, static_cast<uint64_t>(*value), bytes);
  }
  void text(const char* const* value) const { out->append(*value).push_back('\0'); }
  void block(const std::string* value) const {
    put(out, value->size(), 2);
    out->append(*value);
  }
  template <class Item, class Code>
  void list(std::vector<Item>* items, size_t count_bytes, Code code) const {
    put(out, items->size(), count_bytes);
    for (Item& item : *items) code(&item);
  }

  std::string* out;
};

template <class Side>
void code(Side& side, Access* access, uint32_t version) {
  side.number(&access->mode, 2);
  if (version == 2) return;
  side.number(&access->group, 4);
  side.block(&access->acl);
  side.block(&access->default_acl);
}

template <class Side>
void code(Side& side, Origin* origin) {
  side.number(&origin->levels_up, 4);
  side.number(&origin->neighbour, 4);
  side.list(&origin->above, 2, [&](Access* access) { code(side, access, 3); });
}

template <class Side>
void code(Side& side, Entry* entry, uint32_t version) {
  side.number(&entry->kind, 1);
  side.number(&entry->depth, 2);
  code(side, &entry->access, version);
  if (version != 2) {
    side.number(&entry->modified.tv_sec, 8);
    side.number(&entry->modified.tv_nsec, 4);
  }
  if (entry->kind == Kind::kFile) {
    side.number(&entry->bytes, 8);
    side.number(&entry->checksum, kChecksumBytes);
  }
  if (entry->kind == Kind::kFile && version != 2) {
    side.list(&entry->holes, 4, [&](Extent* hole) {
      side.number(&hole->offset, 8);
      side.number(&hole->end, 8);
    });
  }
  if (entry->kind == Kind::kHardLink) side.number(&entry->original, 4);
  side.text(&entry->name);
  if (entry->kind == Kind::kLink) side.text(&entry->target);
}

bool is_one_name(std::string_view name) {
  return !name.empty() && name.size() <= Manifest::kMaxName && name != "." && name != ".." &&
         name.find('/') == std::string_view::npos;
}

bool is_sensible(const Entry& entry, uint32_t version) {
  uint64_t end = 0;
  for (const Extent& hole : entry.holes) {
    if (hole.offset < end || hole.end <= hole.offset) return false;
    end = hole.end;
  }
  const std::string_view kinds = version == 2 ? "dfl" : "dflhwv";
  return kinds.find(static_cast<char>(entry.kind)) != std::string_view::npos &&
         (entry.access.mode & ~mode_bits_of(entry)) == 0 && end <= entry.bytes &&
         entry.bytes <= INT64_MAX &&
         (entry.modified.tv_nsec < 1'000'000'000 || entry.modified.tv_nsec == UTIME_OMIT) &&
         (entry.kind != Kind::kLink ||
          (*entry.target != '\0' && std::strlen(entry.target) <= kMaxTarget));
}

}  // namespace

SharedManifest Manifest::parse(std::string encoded) {
  const size_t size = encoded.size();
  if (size <= kSizeBytes + kChecksumBytes || size > kMaxBytes ||
      get(encoded, 0, kSizeBytes) != size || !is_sealed(encoded, size)) {
    return nullptr;
  }
  const auto manifest = std::make_shared<Manifest>();
  manifest->encoded_ = std::move(encoded);
  return manifest->parse_entries() ? manifest : nullptr;
}

// `latest` has the last entry of each depth.
bool Manifest::admits(const Entry& entry, const std::vector<uint32_t>& latest) const {
  if (index_.empty()) {
    return entry.depth == 0 && *entry.name == '\0' &&
           (entry.kind == Kind::kWay || entry.kind == Kind::kFolder || entry.kind == Kind::kFile);
  }
  if (entry.depth == 0 || entry.depth > latest.size() || !is_one_name(entry.name)) return false;
  // The order makes names unique, so nothing can be made beneath a link of the same name.
  return (is_way(kind_of(latest[entry.depth - 1])) ||
          (kind_of(latest[entry.depth - 1]) == Kind::kFolder && !entry.is_way())) &&
         (entry.depth <= kMaxDepth ||
          (entry.depth <= kMaxWays && is_way(kind_of(latest[entry.depth - kMaxDepth - 1])))) &&
         (entry.depth == latest.size() ||
          std::strcmp(name_of(latest[entry.depth]), entry.name) < 0) &&
         (entry.kind != Kind::kHardLink ||
          (entry.original < size() && kind_of(entry.original) == Kind::kFile));
}

bool Manifest::parse_entries() {
  Reader reader{{encoded_.data() + kSizeBytes, encoded_.size() - kSizeBytes - kChecksumBytes}};
  version_ = reader.rest[0] == kVersion3 ? 3 : 2;
  if (version_ == 3) {
    reader.next(1);
    code(reader, &origin_);
  }
  std::vector<uint32_t> latest;
  do {
    const auto offset = static_cast<uint32_t>(reader.rest.data() - encoded_.data());
    Entry entry;
    code(reader, &entry, version_);
    if (reader.has_run_out || !is_sensible(entry, version_) || size() > kMaxEntries ||
        !admits(entry, latest)) {
      return false;
    }
    for (const Extent& hole : entry.holes) entry.bytes -= hole.end - hole.offset;
    if ((content_bytes_ += entry.bytes) > kMaxContents) return false;
    latest.resize(entry.depth);
    index_.push_back({offset, static_cast<uint32_t>(entry.name - encoded_.data()),
                      latest.empty() ? 0 : latest.back()});
    latest.push_back(size() - 1);
  } while (!reader.rest.empty());
  index_.shrink_to_fit();
  return true;
}

Entry Manifest::operator[](size_t index) const {
  Reader reader{std::string_view(encoded_).substr(index_[index].offset)};
  Entry entry;
  code(reader, &entry, version_);
  return entry;
}

std::string Manifest::path_of(size_t index) const {
  std::string path = name_of(index);
  while ((index = parent_of(index)) != 0) path.insert(0, name_of(index) + std::string("/"));
  return path;
}

ManifestBuilder::ManifestBuilder(Origin origin, uint32_t version)
    : version_(version), encoded_(Manifest::kSizeBytes, '\0') {
  if (version == 2) return;
  encoded_.push_back(kVersion3);
  Writer writer{&encoded_};
  code(writer, &origin);
}

void ManifestBuilder::add(Entry entry) {
  entry.access.mode &= mode_bits_of(entry);
  Writer writer{&encoded_};
  code(writer, &entry, version_);
}

size_t ManifestBuilder::bytes() const { return encoded_.size() + kChecksumBytes; }

SharedManifest ManifestBuilder::finish() {
  std::string size;
  put(&size, bytes(), Manifest::kSizeBytes);
  seal(&encoded_.replace(0, size.size(), size));
  encoded_.shrink_to_fit();
  SharedManifest manifest = Manifest::parse(std::move(encoded_));
  if (manifest) std::const_pointer_cast<Manifest>(manifest)->is_stored_ = version_ != 1;
  return manifest;
}

}  // namespace sheaf::checkpoint
