#include "header.h"

#include <sheaf/sheaf.h>

#include "collective/stored_bytes.h"

namespace sheaf::mpi {
namespace {

constexpr std::string_view kMagic = "SHEAFPAR";
// The magic, the version, the header's size and their checksum. Every version starts so.
constexpr size_t kPreambleBytes = 24;
constexpr size_t kFixedBytes = 48;
constexpr size_t kMemberBytes = 32;

size_t bytes_for(size_t n) {
  return (kFixedBytes + n * kMemberBytes + kChecksumBytes + 63) / 64 * 64;
}

bool is_sensible(const Header& header) {
  const size_t n = header.members.size();
  if (header.run == 0 || header.run > INT64_MAX || header.job_size > INT32_MAX ||
      header.parity == 0 || header.parity >= n || header.piece == 0 ||
      header.piece > Layout::kLargestStripe / n) {
    return false;
  }
  bool has_itself = false;
  for (size_t i = 0; i < n; ++i) {
    const Member& member = header.members[i];
    if (member.rank >= header.job_size || member.data_bytes > Header::kLargestData) return false;
    if (i > 0 && member.rank <= header.members[i - 1].rank) return false;
    has_itself |= member.rank == header.rank;
  }
  return has_itself;
}

}  // namespace

const Member& Header::self() const {
  return *std::find_if(members.begin(), members.end(),
                       [&](const Member& member) { return member.rank == rank; });
}

Layout Header::layout() const {
  uint64_t largest = 0;
  for (const Member& member : members) largest = std::max(largest, member.data_bytes);
  return {members.size(), parity, piece, largest};
}

size_t Header::bytes() const { return bytes_for(members.size()); }

std::string Header::encode() const {
  std::string out(kMagic);
  put(&out, version, 4);
  put(&out, bytes(), 4);
  seal(&out);
  put(&out, run, 8);
  put(&out, job_size, 4);
  put(&out, rank, 4);
  put(&out, members.size(), 2);
  put(&out, parity, 2);
  put(&out, piece, 4);
  for (const Member& member : members) {
    put(&out, member.rank, 4);
    put(&out, member.attributes, 4);
    for (const uint64_t field : {member.data_bytes, member.data_checksum, member.parity_checksum})
      put(&out, field, 8);
  }
  out.resize(bytes() - kChecksumBytes);
  seal(&out);
  return out;
}

Parsed parse_header(std::string_view start) {
  Parsed parsed;
  if (start.size() < kPreambleBytes || start.substr(0, kMagic.size()) != kMagic) return parsed;
  const auto word = [&](size_t offset, size_t bytes) {
    return static_cast<uint32_t>(get(start, offset, bytes));
  };
  parsed.version = word(8, 4);
  parsed.is_newer = parsed.version > kLatestVersion && is_sealed(start, kPreambleBytes);
  if (parsed.version == 0 || parsed.version > kLatestVersion || start.size() < kFixedBytes)
    return parsed;

  const size_t n = word(40, 2);
  if (n > SHEAF_MAX_SHARDS || word(12, 4) != bytes_for(n) || !is_sealed(start, bytes_for(n)))
    return parsed;
  Header header{get(start, 24, 8), word(32, 4), word(36, 4),   word(42, 2),
                word(44, 4),       {},          parsed.version};
  for (size_t at = kFixedBytes; header.members.size() < n; at += kMemberBytes) {
    header.members.push_back({word(at, 4), word(at + 4, 4), get(start, at + 8, 8),
                              get(start, at + 16, 8), get(start, at + 24, 8)});
  }
  if (is_sensible(header)) parsed.header = std::move(header);
  return parsed;
}

}  // namespace sheaf::mpi
