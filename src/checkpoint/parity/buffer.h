// A caller's sheaf_mpi_buffer_t as a stream.
#pragma once

#include <system_error>

#include "arguments.h"
#include "stream.h"

namespace sheaf::checkpoint {

inline void check_length(uint64_t bytes, const std::string& name) {
  if (bytes > Header::kMaxData)
    refuse(name + " has " + std::to_string(bytes) + " bytes, which is too many");
}

enum class Use { kRead, kWrite, kWriteAndReadBack };

class Buffer final : public Stream {
 public:
  // Throws if it cannot serve for that use.
  Buffer(const sheaf_mpi_buffer_t& given, Use use, const char* role)
      : Stream(given.bytes, given.name != nullptr ? given.name : role), given_(given) {
    if (given.memory == nullptr && given.bytes != 0) {
      if (use != Use::kRead && given.write == nullptr)
        refuse(name() + " has neither memory nor a write callback");
      if (use != Use::kWrite && given.read == nullptr)
        refuse(name() + " has neither memory nor a read callback");
    }
    check_length(given.bytes, name());
  }

  void require_size(uint64_t wanted) const {
    if (bytes() == wanted) return;
    refuse(name() + " has " + std::to_string(bytes()) + " bytes, and must have " +
           std::to_string(wanted));
  }

  bool overlaps(const Buffer& other) const {
    const auto a = reinterpret_cast<uintptr_t>(given_.memory);
    const auto b = reinterpret_cast<uintptr_t>(other.given_.memory);
    return a != 0 && b != 0 && std::max(a, b) < std::min(a + bytes(), b + other.bytes());
  }

  uint8_t* in_place() const override { return given_.executor == nullptr ? memory() : nullptr; }

  void read(uint64_t offset, void* into, size_t count) override {
    if (count == 0) return;
    if (memory() == nullptr) return check(given_.read(given_.context, offset, into, count), "read");
    must(sheaf_mem_copy(given_.executor, into, memory() + offset, count));
  }

  void write(uint64_t offset, const void* from, size_t count) override {
    if (count == 0) return;
    if (memory() == nullptr)
      return check(given_.write(given_.context, offset, from, count), "write");
    must(sheaf_mem_copy(given_.executor, memory() + offset, from, count));
  }

 private:
  uint8_t* memory() const { return static_cast<uint8_t*>(given_.memory); }

  void check(int error, const std::string& verb) const {
    if (error == 0) return;
    throw Failure(SHEAF_ERR_IO,
                  "cannot " + verb + " " + name() + ": " + std::generic_category().message(error));
  }

  const sheaf_mpi_buffer_t given_;
};

}  // namespace sheaf::checkpoint
