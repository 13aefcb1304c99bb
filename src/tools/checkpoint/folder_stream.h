// A folder as one buffer: its manifest, and then the contents of each file in that order.
//
// A buffer's callbacks can give only an errno, so these keep a failure that names the file.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "collective/comm.h"
#include "collective/stored_bytes.h"
#include "tree.h"

namespace sheaf::checkpoint {

// Reads go in order, and may start again. A file that lacks its checksum fails the read.
class FolderReader {
 public:
  // Files that are not under `root` are taken from `fallback`, if that is given.
  FolderReader(const Path& root, SharedManifest manifest, const Path& fallback = {});
  FolderReader(const FolderReader&) = delete;
  FolderReader& operator=(const FolderReader&) = delete;

  const sheaf_mpi_buffer_t* buffer() const { return &buffer_; }
  const SharedManifest& manifest() const { return manifest_; }
  // Of the latest reading.
  const mpi::Outcome& outcome() const { return outcome_; }
  bool has_read_all() const { return outcome_.is_good() && position_ == buffer_.bytes; }

  int read(uint64_t offset, void* into, size_t count);

 private:
  size_t read_some(char* into, size_t most);

  const Path root_;
  const SharedManifest manifest_;
  Tree tree_;
  std::optional<Tree> fallback_;
  sheaf_mpi_buffer_t buffer_{};
  mpi::Outcome outcome_;
  uint64_t position_ = 0;
  size_t index_ = 0;
  Descriptor file_;
  uint64_t within_ = 0;
  mpi::Checksum checksum_;
};

// Writes the files that have contents, under a new folder that is removed again unless it is
// kept. Writes go in order, and then it can be read.
class FolderWriter {
 public:
  // Files that are sound under `existing`, if that is given, are left out.
  FolderWriter(Path root, uint64_t bytes, Path existing);
  FolderWriter(const FolderWriter&) = delete;
  FolderWriter& operator=(const FolderWriter&) = delete;
  ~FolderWriter();

  const sheaf_mpi_buffer_t* buffer() const { return &buffer_; }
  // Once that much has been written.
  const SharedManifest& manifest() const { return manifest_; }
  const mpi::Outcome& outcome() const { return reader_ ? reader_->outcome() : outcome_; }
  void keep() { is_kept_ = true; }

 private:
  int write(uint64_t offset, const void* from, size_t count);
  size_t take_manifest(const char* from, size_t most);
  size_t take_contents(const char* from, size_t most);
  void create_file();

  const Path root_;
  const Path existing_root_;
  Descriptor lock_;
  sheaf_mpi_buffer_t buffer_{};
  mpi::Outcome outcome_;
  uint64_t position_ = 0;
  std::string encoded_;
  SharedManifest manifest_;
  std::optional<Tree> tree_;
  std::optional<Tree> existing_;
  std::optional<FolderReader> reader_;
  size_t index_ = 0;
  Descriptor file_;  // none while a sound file passes
  uint64_t within_ = 0;
  bool is_kept_ = false;
};

}  // namespace sheaf::checkpoint
