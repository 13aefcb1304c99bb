// Files that take their names only when they are whole and on the disk. A failure is thrown.
#pragma once

#include <sheaf/sheaf_mpi.h>
#include <sys/stat.h>

#include "descriptor.h"
#include "paths.h"

namespace sheaf::checkpoint {

class File {
 public:
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // It lasts as long as the file.
  const sheaf_mpi_buffer_t* buffer() const { return &buffer_; }
  const Path& path() const { return path_; }

 protected:
  explicit File(Path path);
  ~File() = default;

  const Path path_;
  Descriptor descriptor_;
  sheaf_mpi_buffer_t buffer_{};
};

// A regular file. It counts as missing if its medium has failed.
class InputFile : public File {
 public:
  explicit InputFile(Path path);

  bool exists() const { return static_cast<bool>(descriptor_); }
  uint32_t permissions() const { return opened_.st_mode & 07777; }
  void sync() const;
  // Whether it has that name, and its size and time show no write since it was opened.
  bool is_unchanged_at(const Path& path) const;

 private:
  struct stat opened_ {};
};

// It is locked while it is open, and removed again unless it is kept. Its zeros become holes.
class OutputFile : public File {
 public:
  // The name must be free.
  OutputFile(Path path, uint64_t bytes);
  ~OutputFile();

  // Puts it on the disk.
  void finish(uint32_t permissions);
  void keep() { is_kept_ = true; }

 private:
  bool is_kept_ = false;
};

// Stands for new parity, and keeps its header from the file. Until that is released, a kill leaves
// nothing that passes for parity.
class HeldHeader {
 public:
  explicit HeldHeader(const OutputFile& parity);
  HeldHeader(const HeldHeader&) = delete;
  HeldHeader& operator=(const HeldHeader&) = delete;

  const sheaf_mpi_buffer_t* buffer() const { return &buffer_; }
  void release() const;

 private:
  const sheaf_mpi_buffer_t& file_;
  sheaf_mpi_buffer_t buffer_;
  std::string header_;
};

[[noreturn]] void refuse_to_share(const Path& path);
// Throws if a process that is still running is writing that file or folder.
void require_unused(const Path& path);
void remove_if_there(const Path& file);

// As renameat. On a failure, errno has the cause.
bool rename_at(int from_folder, const char* from, int to_folder, const char* to);
void rename_durably(const Path& from, const Path& to);
// Renames whatever is there to `named_after` with `.replaced-N`, and returns that. An empty
// folder is just removed. The rename that should follow makes it durable.
Path set_aside(const Path& path, const Path& named_after);

}  // namespace sheaf::checkpoint
