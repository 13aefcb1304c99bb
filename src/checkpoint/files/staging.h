// What a rank lacks, made under a temporary name. A failure is thrown.
#pragma once

#include "contents.h"

namespace sheaf::checkpoint {

// The entries that have got less access than was listed.
struct Narrowings {
  void add(const Path& path) {
    if (count++ == 0) first = path;
  }

  size_t count = 0;
  Path first;
};

// What a restore will write on one rank.
struct Plan {
  bool has_work() const { return std::count(is_missing.begin(), is_missing.end(), true) != 0; }

  Path home;
  SharedManifest wanted;         // the manifest, with the access and times to give
  std::vector<bool> is_missing;  // by entry; the others are sound at home
  std::vector<size_t> widened;   // of those
  bool merges = false;           // what is at home is this rank's own, and stays where it is sound
  bool is_exposed = false;       // the folders above let in more users than they did
};

// Takes the stream, which can then be read back. What stays under its name is removed again.
class Staging final : public Stream, ContentCursor {  // NOLINT(misc-multiple-inheritance)
 public:
  Staging(const Path& root, const SharedManifest& manifest, const Plan& plan,
          Narrowings* narrowings);
  ~Staging() override;

  void write(uint64_t offset, const void* from, size_t count) override {
    advance(offset, const_cast<char*>(static_cast<const char*>(from)), count);
  }
  void read(uint64_t offset, void* into, size_t count) override {
    reader_.read(offset, into, count);
  }

  // Makes the entries that have no contents, and puts all on the disk.
  void finish();

 private:
  void on_manifest(std::string_view, char*) override {}
  void begin_file(size_t index, const Entry& entry) override;
  void on_hole(Extent) override {}
  int on_contents(uint64_t offset, char* bytes, size_t count) override {
    return file_ ? file_.write_with_holes(offset, bytes, count) : 0;
  }
  void end_file(size_t index, const Entry& entry, int error) override;

  void make(size_t index, const Entry& entry, Tree* home);
  void set_attributes(size_t index, const Descriptor& file);

  const Plan& plan_;
  Narrowings& narrowings_;
  Tree tree_;
  ContentReader reader_;
  Descriptor file_;  // none while a sound file passes
};

}  // namespace sheaf::checkpoint
