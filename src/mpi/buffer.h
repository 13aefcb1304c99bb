// The caller's data or parity, wherever it lies.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "arguments.h"
#include "collective/stored_bytes.h"
#include "header.h"

namespace sheaf::mpi {

void check_length(uint64_t bytes, const std::string& name);

enum class Use { kRead, kWrite, kWriteAndReadBack };

class Buffer {
 public:
  Buffer() = default;
  // Throws if it cannot serve for that use.
  Buffer(const sheaf_mpi_buffer_t* given, Use use, const char* role);

  uint64_t bytes() const { return given_.bytes; }
  const std::string& name() const { return name_; }
  Buffer first(uint64_t bytes) const;
  void require_size(uint64_t wanted) const;
  bool overlaps(const Buffer& other) const;

  // nullptr unless MPI and the processor can reach it in place. Otherwise it is staged.
  uint8_t* in_place() const {
    return given_.executor == nullptr ? static_cast<uint8_t*>(given_.memory) : nullptr;
  }
  void read(uint64_t offset, void* into, size_t count) const;
  void write(uint64_t offset, const void* from, size_t count) const;

  Parsed read_header() const;

 private:
  sheaf_mpi_buffer_t given_{};
  std::string name_;
};

struct Progress {
  void report(uint64_t done, uint64_t total) const {
    if (call != nullptr) call(context, done, total);
  }

  void (*call)(void*, uint64_t, uint64_t) = nullptr;
  void* context = nullptr;
};

// Of the bytes from `offset` on.
uint64_t checksum_of(const Buffer& buffer, uint64_t offset, const Progress& progress);

}  // namespace sheaf::mpi
