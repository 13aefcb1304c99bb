// The list of all that is in a rank's folder. docs/parity-format.md has the format.
//
// It holds single names and their depths, never paths, so no entry can lie outside the folder.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::checkpoint {

enum class Kind : char { kFolder = 'd', kFile = 'f', kLink = 'l' };

struct Entry {
  const char* name;    // empty for the root, which is the first entry
  const char* target;  // of a link
  uint64_t bytes;      // of a file
  uint64_t checksum;   // of a file
  uint32_t parent;     // its index
  uint16_t mode;
  Kind kind;
};

// Folders come before what they hold, and the entries of one folder are sorted by name.
class Manifest {
 public:
  static constexpr size_t kMostEntries = 1'000'000;  // beside the root
  static constexpr size_t kMostDepth = 256;
  static constexpr size_t kMostBytes = 256 << 20;
  static constexpr size_t kLongestName = 255;
  static constexpr size_t kSizeBytes = 8;  // a manifest begins with its own size

  // Any bytes at all are safe. nullptr unless they are a sound manifest, and no more.
  static std::shared_ptr<Manifest> parse(std::string encoded);

  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;

  const std::string& encoded() const { return encoded_; }
  const std::vector<Entry>& entries() const { return entries_; }
  // Of the manifest and then each file's contents, which is what parity protects.
  uint64_t stream_bytes() const { return stream_bytes_; }
  // From the root. It is for messages: Tree is the safe way to an entry.
  std::string path_of(size_t index) const;

  void set_checksums(const std::function<uint64_t(size_t index)>& of_file);

 private:
  explicit Manifest(std::string encoded) : encoded_(std::move(encoded)) {}
  bool parse_entries();

  std::string encoded_;
  std::vector<Entry> entries_;
  uint64_t stream_bytes_ = 0;
};

// Takes entries in a manifest's order, with no checksums yet.
class ManifestBuilder {
 public:
  // It keeps only the bits of `mode` that a restore sets.
  void add(size_t depth, Kind kind, uint32_t mode, std::string_view name, uint64_t bytes = 0,
           std::string_view target = {});
  size_t encoded_bytes() const;
  // nullptr if the entries break a rule or a limit.
  std::shared_ptr<Manifest> finish();

 private:
  std::string encoded_ = std::string(Manifest::kSizeBytes, '\0');
};

}  // namespace sheaf::checkpoint
