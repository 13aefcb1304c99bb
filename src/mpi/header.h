// The header of a rank's parity. docs/parity-format.md has the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout.h"

namespace sheaf::mpi {

// The formats differ only in that version 2 lets the caller keep bytes after the parity.
constexpr uint32_t kFirstVersion = 1;
constexpr uint32_t kLatestVersion = 2;

struct Member {
  uint32_t rank;
  uint32_t attributes;
  uint64_t data_bytes;
  uint64_t data_checksum;
  uint64_t parity_checksum;
};

// The members of a group have the same, but for `rank`.
struct Header {
  static constexpr size_t kMostBytes = 16 << 10;
  static constexpr uint64_t kLargestData = uint64_t{1} << 54;  // 255 times this does not overflow

  const Member& self() const;
  Layout layout() const;
  size_t bytes() const;
  // Of the header and the parity after it.
  uint64_t total_bytes() const { return bytes() + layout().parity_bytes(); }
  bool fits_in(uint64_t stored) const {
    return version == kFirstVersion ? stored == total_bytes() : stored >= total_bytes();
  }
  std::string encode() const;

  uint64_t run;  // later runs have larger ones, as far as clocks agree
  uint32_t job_size;
  uint32_t rank;
  uint32_t parity;
  uint32_t piece;
  std::vector<Member> members;  // in the order of their ranks
  uint32_t version = kFirstVersion;
};

struct Parsed {
  std::optional<Header> header;  // unless it is damaged, or of another version
  uint32_t version = 0;          // as it claims, if it starts as parity does
  bool is_newer = false;         // and a checksum confirms the claim
};

// `start` is the parity's first kMostBytes, or all of it. Any bytes at all are safe.
Parsed parse_header(std::string_view start);

}  // namespace sheaf::mpi
