// Parity in a file, with its rank's manifest as the metadata. A failure is thrown.
#pragma once

#include "checkpoint/parity/stream.h"
#include "manifest.h"
#include "paths.h"

namespace sheaf::checkpoint {

class ParityFile : public Stream {
 public:
  // To read. It counts as missing if its medium has failed.
  explicit ParityFile(Path path);

  const Path& path() const { return path_; }
  bool exists() const { return static_cast<bool>(file_); }
  // Whether only this user can have written it.
  bool is_trusted() const;
  // nullptr if it has none, or that is damaged.
  SharedManifest read_manifest(const std::optional<Header>& header);
  bool has_manifest(const Header& header, const Manifest& manifest);
  // Writes that again, in the file of this name.
  void mend_manifest(const Header& header, const Manifest& manifest);

  void read(uint64_t offset, void* into, size_t count) override;
  void write(uint64_t offset, const void* from, size_t count) override;

 protected:
  ParityFile(Path path, Descriptor file);

  const Path path_;
  Descriptor file_;
};

// It is locked while it is open, and removed again unless it is kept. Only its owner may read it,
// since it holds something of the other ranks' files. Its zeros become holes.
class NewParityFile : public ParityFile {
 public:
  // The name must be free.
  explicit NewParityFile(const Path& path);
  ~NewParityFile() override;

  // Gives it its size, and the manifest if that is known yet.
  void begin(const Header& header, const Manifest* manifest);
  // Commits it, and puts it on the disk.
  void finish(const Header& header);
  void keep() { is_kept_ = true; }

 private:
  bool is_kept_ = false;
};

// Before version 3, the data of a single file has no manifest, and the header stands for one.
// nullptr for any other data.
SharedManifest manifest_in_header(const Header& header);

// Throws if a process that is still running is writing that file.
void require_unused(const Path& path);

}  // namespace sheaf::checkpoint
