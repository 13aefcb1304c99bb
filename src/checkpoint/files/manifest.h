// The list of what one rank protects: a file, a folder, or its share of a set.
// docs/parity-format.md has the format.
//
// It holds single names and their depths, never paths, so no entry can lie outside its root.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <string_view>
#include <vector>

#include "access.h"

namespace sheaf::checkpoint {

enum class Kind : char {
  kFolder = 'd',
  kFile = 'f',
  kLink = 'l',
  kHardLink = 'h',
  // Only in a set: a folder on the way to its files or its parity, which is never moved or
  // removed. The second kind may be a link to one.
  kWay = 'w',
  kLinkedWay = 'v',
};

inline bool is_way(Kind kind) { return kind == Kind::kWay || kind == Kind::kLinkedWay; }
inline bool is_folder(Kind kind) { return kind == Kind::kFolder || is_way(kind); }

struct Extent {
  bool operator==(const Extent& other) const { return offset == other.offset && end == other.end; }

  uint64_t offset;
  uint64_t end;
};

struct Entry {
  bool is_way() const { return checkpoint::is_way(kind); }
  bool is_folder() const { return checkpoint::is_folder(kind); }

  Kind kind = Kind::kFile;
  size_t depth = 0;
  const char* name = "";  // empty for the root, which is the first entry
  Access access;
  timespec modified{0, UTIME_OMIT};
  // Of a file. The holes are left out of the checksum, and out of the data.
  uint64_t bytes = 0;
  uint64_t checksum = 0;
  std::vector<Extent> holes;
  const char* target = "";  // of a link
  uint32_t original = 0;    // of a hard link: the index of the file's first name
};

// Where the root lies.
struct Origin {
  static constexpr uint32_t kFromTop = UINT32_MAX;
  static constexpr uint32_t kNoRank = UINT32_MAX;

  // For a set: how far the root is above the folder of its name, unless it is `/`; and a rank whose
  // share must come back on the same node.
  uint32_t levels_up = 0;
  uint32_t neighbour = kNoRank;
  std::vector<Access> above;  // the folders that hold the root, the nearest first
};

// Folders come before what they hold, and the entries of one folder are sorted by name.
class Manifest {
 public:
  static constexpr size_t kMaxEntries = 1'000'000;  // beside the root
  static constexpr size_t kMaxDepth = 256;          // beneath the last way
  static constexpr size_t kMaxBytes = 256 << 20;
  static constexpr size_t kMaxName = 255;
  static constexpr size_t kSizeBytes = 8;  // a manifest begins with its own size

  // Any bytes at all are safe. nullptr unless they are a sound manifest, and no more.
  static std::shared_ptr<const Manifest> parse(std::string encoded);

  const std::string& encoded() const { return encoded_; }
  // What the data has before the files' contents.
  std::string_view stored() const { return is_stored_ ? encoded_ : std::string_view(); }
  uint64_t data_bytes() const { return stored().size() + content_bytes_; }
  const Origin& origin() const { return origin_; }
  bool is_set() const { return kind_of(0) == Kind::kWay; }

  size_t size() const { return index_.size(); }
  Entry operator[](size_t index) const;
  Kind kind_of(size_t index) const { return static_cast<Kind>(encoded_[index_[index].offset]); }
  const char* name_of(size_t index) const { return &encoded_[index_[index].name]; }
  size_t parent_of(size_t index) const { return index_[index].parent; }
  // From the root. It is for messages: Tree is the safe way to an entry.
  std::string path_of(size_t index) const;

 private:
  friend class ManifestBuilder;
  struct Position {
    uint32_t offset;
    uint32_t name;
    uint32_t parent;
  };

  bool parse_entries();
  bool admits(const Entry& entry, const std::vector<uint32_t>& latest) const;

  std::string encoded_;
  uint32_t version_ = 0;
  bool is_stored_ = true;
  Origin origin_;
  std::vector<Position> index_;
  uint64_t content_bytes_ = 0;
};

using SharedManifest = std::shared_ptr<const Manifest>;

// Takes entries in a manifest's order.
class ManifestBuilder {
 public:
  // Earlier versions serve to know old data again: 2 for a folder, and 1 for a file, whose data has
  // no manifest. They have no holes or hard links.
  explicit ManifestBuilder(Origin origin, uint32_t version = 3);

  // It keeps only the bits of the mode that a restore sets.
  void add(Entry entry);
  size_t bytes() const;
  // nullptr if the entries break a rule or a limit.
  SharedManifest finish();

 private:
  uint32_t version_;
  std::string encoded_;
};

}  // namespace sheaf::checkpoint
