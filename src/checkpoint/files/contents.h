// A rank's files as one stream: their manifest, and then each one's contents in that order.
#pragma once

#include "checkpoint/parity/stream.h"
#include "tree.h"

namespace sheaf::checkpoint {

// A position in that stream, which leaves out the holes. It calls these as it advances.
class ContentCursor {
 public:
  explicit ContentCursor(SharedManifest manifest) : manifest_(std::move(manifest)) {}
  ContentCursor(const ContentCursor&) = delete;
  ContentCursor& operator=(const ContentCursor&) = delete;
  virtual ~ContentCursor() = default;

  // `offset` is where the last call ended, or 0.
  void advance(uint64_t offset, char* bytes, size_t count);

 protected:
  virtual void on_manifest(std::string_view part, char* bytes) = 0;
  // Empty files are passed over.
  virtual void begin_file(size_t index, const Entry& entry) = 0;
  virtual void on_hole(Extent hole) = 0;
  virtual int on_contents(uint64_t offset, char* bytes, size_t count) = 0;
  virtual void end_file(size_t index, const Entry& entry, int error) = 0;

 private:
  bool find_contents();

  const SharedManifest manifest_;
  uint64_t position_ = 0;
  size_t next_index_ = 0;
  Entry entry_;  // the file in hand, while that has bytes
  uint64_t within_ = 0;
  size_t next_hole_ = 0;
};

// A file that lacks its checksum, or its holes, fails the read.
class ContentReader : public Stream, ContentCursor {  // NOLINT(misc-multiple-inheritance)
 public:
  // What is not under `root` is taken from `fallback`, if that is given.
  ContentReader(const Path& root, const SharedManifest& manifest, const Path& fallback = {});

  const SharedManifest& manifest() const { return tree_.manifest(); }
  const Path& root() const { return tree_.root(); }
  Tree& tree_with(size_t index) {
    return fallback_ && !tree_.status_of(index) ? *fallback_ : tree_;
  }
  // The manifest, with the access and times that its entries have now, but no more permissions.
  // What is not sound may be some other file, and can only narrow the access.
  SharedManifest observe(const Path& home, bool is_sound);

  void read(uint64_t offset, void* into, size_t count) override {
    advance(offset, static_cast<char*>(into), count);
  }

 private:
  void on_manifest(std::string_view part, char* bytes) override { part.copy(bytes, part.size()); }
  void begin_file(size_t index, const Entry& entry) override;
  void on_hole(Extent hole) override { has_holes_ &= has_only_zeros(file_, hole); }
  int on_contents(uint64_t offset, char* bytes, size_t count) override;
  void end_file(size_t index, const Entry& entry, int error) override;

  Tree tree_;
  std::optional<Tree> fallback_;
  Descriptor file_;
  Checksum checksum_;
  bool has_holes_ = true;
};

}  // namespace sheaf::checkpoint
