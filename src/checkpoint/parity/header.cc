#include "header.h"

#include <sheaf/sheaf.h>

#include "stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

constexpr std::string_view kMagic = "SHEAFPAR";
// The magic, the version, the header's size and their checksum. Every version starts so.
constexpr size_t kPreambleBytes = 24;
constexpr size_t kMemberBytes = 32;

size_t fixed_bytes(uint32_t version) { return version < 3 ? 48 : 64; }

size_t bytes_for(uint32_t version, size_t n) {
  return (fixed_bytes(version) + n * kMemberBytes + kChecksumBytes + 63) / 64 * 64;
}

bool is_sensible(const Header& header) {
  const size_t n = header.members.size();
  if (header.run == 0 || header.run > INT64_MAX || header.job_size > INT32_MAX ||
      header.parity == 0 || header.parity >= n || header.piece == 0 ||
      header.piece > Layout::kMaxStripe / n) {
    return false;
  }
  bool has_itself = false;
  for (size_t i = 0; i < n; ++i) {
    const Member& member = header.members[i];
    if (member.rank >= header.job_size || member.data_bytes > Header::kMaxData) return false;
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

size_t Header::bytes() const { return bytes_for(version, members.size()); }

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
  if (version >= 3) {
    put(&out, previous_run, 8);
    put(&out, asked.losses, 4);
    put(&out, asked.of_nodes ? 1 : 0, 4);
  }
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
  if (parsed.version == 0 || parsed.version > kLatestVersion ||
      start.size() < fixed_bytes(parsed.version))
    return parsed;

  const size_t n = word(40, 2);
  const size_t bytes = bytes_for(parsed.version, n);
  if (n > SHEAF_MAX_SHARDS || word(12, 4) != bytes || !is_sealed(start, bytes)) return parsed;
  Header header{get(start, 24, 8), word(32, 4), word(36, 4),   word(42, 2),
                word(44, 4),       {},          parsed.version};
  if (header.version >= 3) {
    header.previous_run = get(start, 48, 8);
    header.asked = {word(56, 4), word(60, 4) != 0};
  }
  for (size_t at = fixed_bytes(header.version); header.members.size() < n; at += kMemberBytes) {
    header.members.push_back({word(at, 4), word(at + 4, 4), get(start, at + 8, 8),
                              get(start, at + 16, 8), get(start, at + 24, 8)});
  }
  if (is_sensible(header)) parsed.header = std::move(header);
  return parsed;
}

}  // namespace sheaf::checkpoint
