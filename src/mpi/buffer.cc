#include "buffer.h"

#include <cstring>
#include <system_error>

#include "collective/chunk.h"

namespace sheaf::mpi {
namespace {

void must_move(int error, const char* verb, const std::string& name) {
  if (error == 0) return;
  throw Failure(SHEAF_ERR_DEVICE, std::string("cannot ") + verb + " " + name + ": " +
                                      std::generic_category().message(error));
}

}  // namespace

void check_length(uint64_t bytes, const std::string& name) {
  if (bytes > Header::kLargestData)
    refuse(name + " has " + std::to_string(bytes) + " bytes, which is too many");
}

Buffer::Buffer(const sheaf_mpi_buffer_t* given, Use use, const char* role) {
  check_size(given, role);
  given_ = read_struct(given);
  name_ = given_.name != nullptr ? given_.name : role;
  if (given_.memory == nullptr && given_.bytes != 0) {
    if (use != Use::kRead && given_.write == nullptr)
      refuse(name_ + " has neither memory nor a write callback");
    if (use != Use::kWrite && given_.read == nullptr)
      refuse(name_ + " has neither memory nor a read callback");
  }
  check_length(given_.bytes, name_);
}

Buffer Buffer::first(uint64_t bytes) const {
  Buffer part = *this;
  part.given_.bytes = bytes;
  return part;
}

void Buffer::require_size(uint64_t wanted) const {
  if (bytes() == wanted) return;
  refuse(name_ + " has " + std::to_string(bytes()) + " bytes, and must have " +
         std::to_string(wanted));
}

bool Buffer::overlaps(const Buffer& other) const {
  const auto a = reinterpret_cast<uintptr_t>(given_.memory);
  const auto b = reinterpret_cast<uintptr_t>(other.given_.memory);
  return a != 0 && b != 0 && std::max(a, b) < std::min(a + bytes(), b + other.bytes());
}

void Buffer::read(uint64_t offset, void* into, size_t count) const {
  if (count == 0) return;
  if (given_.memory == nullptr)
    return must_move(given_.read(given_.context, offset, into, count), "read", name_);
  must(sheaf_mem_copy(given_.executor, into, static_cast<uint8_t*>(given_.memory) + offset, count));
}

void Buffer::write(uint64_t offset, const void* from, size_t count) const {
  if (count == 0) return;
  if (given_.memory == nullptr)
    return must_move(given_.write(given_.context, offset, from, count), "write", name_);
  must(sheaf_mem_copy(given_.executor, static_cast<uint8_t*>(given_.memory) + offset, from, count));
}

Parsed Buffer::read_header() const {
  std::string start(std::min<uint64_t>(bytes(), Header::kMostBytes), '\0');
  read(0, start.data(), start.size());
  return parse_header(start);
}

uint64_t checksum_of(const Buffer& buffer, uint64_t offset, const Progress& progress) {
  constexpr size_t kStep = 1 << 20;
  Checksum checksum;
  Chunk stage(buffer.in_place() != nullptr ? 0 : kStep);
  while (offset < buffer.bytes()) {
    const size_t count = std::min<uint64_t>(kStep, buffer.bytes() - offset);
    if (buffer.in_place() == nullptr) buffer.read(offset, stage.data(), count);
    checksum.add(buffer.in_place() != nullptr ? buffer.in_place() + offset : stage.data(), count);
    offset += count;
    progress.report(offset, buffer.bytes());
  }
  return checksum.value();
}

}  // namespace sheaf::mpi
