// What ranks must agree on in a call. It travels with every step, so none uses another call's data.
#pragma once

#include <array>

#include "core/error.h"

namespace sheaf::group {

enum class Collective : uint8_t {
  kAllreduce,
  kReduce,
  kReduceScatter,
  kAllgather,
  kAlltoall,
  kBroadcast,
  kBarrier
};

const char* name_of(Collective collective);

struct Signature {
  // In the place of a dtype. `op` is then a hash of the operator's name and size, since each
  // process numbers its operators for itself.
  static constexpr unsigned kCustomType = 31;
  using Words = std::array<uint64_t, 3>;

  // `call` counts the group's calls.
  Words pack(uint32_t call) const {
    const uint64_t small = static_cast<uint64_t>(collective) | dtype << 3 | root << 8 | call << 18;
    return {count, alpha_bits, small | uint64_t{op} << 32};
  }

  Collective collective;
  uint64_t count = 0;  // for a reduce-scatter, a hash of all the counts
  uint64_t alpha_bits = 0;
  uint32_t dtype = 0;
  uint32_t op = 0;
  uint32_t root = 0;
};

// A hash of all of a rank's calls so far. Ranks can differ in a call unnoticed, if neither needs
// the other's data, and this tells them at their next meeting.
inline uint32_t extend_history(uint32_t history, const Signature::Words& call) {
  uint64_t mixed = history;
  for (const uint64_t word : call) mixed = (mixed ^ (mixed >> 32) ^ word) * 0x9E3779B97F4A7C15;
  return mixed >> 32;
}

// Fails with a message that names the first difference between two packed signatures.
Status explain_mismatch(unsigned rank, const Signature::Words& own, unsigned peer,
                        const Signature::Words& theirs);

}  // namespace sheaf::group
