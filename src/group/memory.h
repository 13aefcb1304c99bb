// One rank's hold on a group's shared memory.
//
// The memory is a memfd, which has no name and no file system to fill, and ends with its last user.
// Each rank locks one byte of it for as long as it has the mapping. The kernel drops that lock
// however the process ends, and so peers can tell that it has gone.
#pragma once

#include <sys/types.h>

#include "core/fork.h"
#include "group/layout.h"

namespace sheaf::group {

// Where rank 0 holds the memory open.
struct Invitation {
  uint64_t token[2];
  uint64_t device;
  uint64_t inode;
  int32_t thread;  // since the process's own id leads nowhere once its first thread has ended
  int32_t descriptor;
};

// It is unknown once the program has closed the descriptor.
enum class Presence { kThere, kGone, kUnknown };

class SharedMemory {
 public:
  SharedMemory() = default;
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // Rank 0 makes the memory, and the others open it. Then every rank maps it.
  Status create(const Layout& layout, Invitation* invitation);
  Status open(const Invitation& invitation);
  Status map(const Layout& layout, unsigned rank);
  // Once every rank has it, nobody else needs to open it.
  void close_to_others() const;

  uint8_t* base() const { return base_; }
  // A child of fork does not inherit the mapping.
  bool is_inherited() const { return generation_ != process_generation; }
  Presence presence_of(unsigned rank) const;

 private:
  bool is_own_file(int descriptor) const;

  const unsigned generation_ = process_generation;
  int descriptor_ = -1;  // which holds no lock
  dev_t device_ = 0;
  ino_t inode_ = 0;
  uint8_t* base_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace sheaf::group
