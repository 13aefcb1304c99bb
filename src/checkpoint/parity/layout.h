// Where each byte of a group's data and parity goes. This is part of the stored format.
//
// Data is taken in rounds. In each, a member gives its next k pieces of data and gets m pieces of
// parity. Those make n stripes, each with one piece of every member's, so parity rotates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sheaf::checkpoint {

struct Layout {
  // These bound the memory of a round.
  static constexpr size_t kMaxPiece = 256 << 10;
  static constexpr size_t kMaxStripe = 8 << 20;

  static size_t piece_for(size_t n) { return std::min(kMaxPiece, kMaxStripe / n / 4096 * 4096); }

  size_t k() const { return n - m; }
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): m is less than n
  uint64_t rounds_for(uint64_t bytes) const { return (bytes + k() * piece - 1) / (k() * piece); }
  uint64_t rounds() const { return rounds_for(largest); }
  uint64_t data_offset(uint64_t round) const { return round * k() * piece; }
  uint64_t parity_offset(uint64_t round) const { return round * m * piece; }
  uint64_t parity_bytes() const { return (largest + k() - 1) / k() * m; }

  // The last round's is the least that holds what is left of the largest data.
  size_t piece_in(uint64_t round) const {
    // A group has at least one data shard. NOLINTNEXTLINE(clang-analyzer-core.DivideZero)
    return std::min<uint64_t>(piece, (largest - data_offset(round) + k() - 1) / k());
  }

  // A member's piece j of data is a shard j, and its piece i of parity is a shard k + i.
  size_t stripe_of(size_t member, size_t shard) const { return (member + k() + n - shard) % n; }
  size_t member_of(size_t stripe, size_t shard) const { return (stripe + m + shard) % n; }

  size_t n;
  size_t m;
  size_t piece;
  uint64_t largest;  // of the members' data. Beyond its own end, data counts as zeros.
};

}  // namespace sheaf::checkpoint
