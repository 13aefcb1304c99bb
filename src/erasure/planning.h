// Making plans: the one that encodes, and those that rebuild lost shards.
#pragma once

#include <bitset>

#include "core/error.h"
#include "erasure/plan.h"

namespace sheaf::erasure {

using SharedPlan = std::shared_ptr<const Plan>;
using ShardSet = std::bitset<SHEAF_MAX_SHARDS>;

struct Loss {
  bool operator==(const Loss& other) const {
    return present == other.present && wanted == other.wanted;
  }

  ShardSet present;
  ShardSet wanted;  // not empty, and none of them is present
};

// `rows` is m rows of k.
SharedPlan plan_encoding(unsigned k, unsigned m, const uint8_t* rows, Plan::MakeTables make_tables);

// Solves only for the lost data shards, so it never inverts a whole matrix. The plan reads no shard
// that it does not need.
Status plan_rebuilding(const Plan& encoding, const Loss& loss, Plan::MakeTables make_tables,
                       SharedPlan* plan);

// Whether the ratio of the first two rows tells every column apart.
bool can_locate(const Plan& encoding);

size_t bytes_held(const Plan& plan);

}  // namespace sheaf::erasure
