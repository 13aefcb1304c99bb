#include "stream.h"

#include <atomic>

#include "chunk.h"

namespace sheaf::checkpoint {
namespace {

constexpr size_t kMetadataSizeBytes = 8;

std::atomic<uint64_t> latest_run{0};

}  // namespace

uint64_t latest_run_seen() { return latest_run; }

void note_run(uint64_t run) {
  for (uint64_t seen = latest_run; seen < run && !latest_run.compare_exchange_weak(seen, run);) {
  }
}

// A medium's error is damage, but a lack of memory is not.
template <class Read>
void Stream::unless_damaged(Read read) {
  try {
    read();
  } catch (const Failure& failure) {
    if (failure.status == SHEAF_ERR_NO_MEMORY || failure.status == SHEAF_ERR_INVALID_ARG) throw;
    damage_ = failure.what();
  }
}

void Stream::read(uint64_t, void*, size_t count) {
  if (count != 0) throw Failure(SHEAF_ERR_IO, "cannot read " + name_);
}

uint64_t Stream::checksum(uint64_t offset, uint64_t end, const Progress& progress) {
  constexpr size_t kStep = 256 << 10;  // stays in the second-level cache
  Checksum checksum;
  Chunk stage(in_place() != nullptr ? 0 : kStep);
  do {
    const size_t count = std::min<uint64_t>(kStep, end - offset);
    if (in_place() == nullptr) read(offset, stage.data(), count);
    checksum.add(in_place() != nullptr ? in_place() + offset : stage.data(), count);
    if (count != 0) progress.report(offset += count, end);
  } while (offset < end);
  return checksum.value();
}

bool Stream::has_checksum(uint64_t offset, uint64_t end, uint64_t wanted,
                          const Progress& progress) {
  if (!checksum_ && damage_.empty())
    unless_damaged([&] { checksum_ = checksum(offset, end, progress); });
  return checksum_ == wanted;
}

Parsed Stream::read_header() {
  std::string start(std::min<uint64_t>(bytes_, Header::kMaxBytes), '\0');
  unless_damaged([&] { read(0, start.data(), start.size()); });
  Parsed parsed = parse_header(start);
  if (parsed.header) note_run(parsed.header->run);
  return parsed;
}

uint64_t Stream::bytes_with_metadata(const Header& header, size_t metadata_bytes) {
  return header.total_bytes() + (metadata_bytes != 0 ? metadata_bytes + kMetadataSizeBytes : 0);
}

void Stream::write_metadata(const Header& header, std::string_view metadata) {
  if (metadata.empty()) return;
  std::string size;
  put(&size, metadata.size(), kMetadataSizeBytes);
  write(header.total_bytes(), metadata.data(), metadata.size());
  write(header.total_bytes() + metadata.size(), size.data(), size.size());
}

std::string Stream::read_metadata(size_t max_bytes) {
  std::string text(kMetadataSizeBytes, '\0');
  if (bytes_ < kMetadataSizeBytes) return "";
  const uint64_t end = bytes_ - kMetadataSizeBytes;
  Outcome outcome;
  outcome.attempt([&] {
    read(end, text.data(), text.size());
    const uint64_t size = get(text, 0, kMetadataSizeBytes);
    text.resize(size <= std::min<uint64_t>(end, max_bytes) ? size : 0);
    read(end - text.size(), text.data(), text.size());
  });
  if (!outcome.is_good()) text.clear();
  return text;
}

}  // namespace sheaf::checkpoint
