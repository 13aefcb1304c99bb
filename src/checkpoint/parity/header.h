// The header of a rank's parity. docs/parity-format.md has the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout.h"

namespace sheaf::checkpoint {

constexpr uint32_t kLatestVersion = 3;

struct Member {
  uint32_t rank;
  uint32_t attributes;
  uint64_t data_bytes;
  uint64_t data_checksum;
  uint64_t parity_checksum;
};

// What may be lost at once.
struct Tolerance {
  uint32_t losses;
  bool of_nodes;  // or else of ranks
};

// The members of a group have the same, but for `rank`.
struct Header {
  static constexpr size_t kMaxBytes = 16 << 10;
  static constexpr uint64_t kMaxData = uint64_t{1} << 54;  // 255 times this does not overflow

  const Member& self() const;
  Layout layout() const;
  size_t bytes() const;
  // Of the header and the parity after it.
  uint64_t total_bytes() const { return bytes() + layout().parity_bytes(); }
  bool fits_in(uint64_t stored) const {
    return version == 1 ? stored == total_bytes() : stored >= total_bytes();
  }
  std::string encode() const;

  uint64_t run;  // larger than that of any parity that this run had seen
  uint32_t job_size;
  uint32_t rank;
  uint32_t parity;
  uint32_t piece;
  std::vector<Member> members;  // in the order of their ranks
  uint32_t version = kLatestVersion;
  // These are stored from version 3 on.
  uint64_t previous_run = 0;  // the latest that this run had seen
  Tolerance asked{parity, true};
};

struct Parsed {
  std::optional<Header> header;  // unless it is damaged, or of another version
  uint32_t version = 0;          // as it claims, if it starts as parity does
  bool is_newer = false;         // and a checksum confirms the claim
};

// `start` is the parity's first kMaxBytes, or all of it. Any bytes at all are safe.
Parsed parse_header(std::string_view start);

}  // namespace sheaf::checkpoint
