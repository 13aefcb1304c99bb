// Which ranks form a group, and how much parity each group needs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "header.h"

namespace sheaf::checkpoint {

// How a group's members are spread over nodes.
class Spread {
 public:
  // Takes a number for each member's node.
  explicit Spread(const std::vector<uint64_t>& nodes);

  size_t n_nodes() const { return members_.size(); }
  size_t members_on_fullest(size_t nodes) const;
  // A group with that parity may lose any so many nodes.
  size_t nodes_survived(size_t parity) const;

 private:
  std::vector<size_t> members_;  // on each node, the fullest first
};

struct Placement {
  static constexpr unsigned kMaxGroupSize = 128;  // with those left over, under twice that

  // `nodes` has a number for each rank's node, and a group size of 0 leaves that to the layout.
  // Nothing, if no groups survive what is asked.
  static std::optional<Placement> choose(const std::vector<uint64_t>& nodes, Tolerance asked,
                                         size_t group_size);

  std::vector<int> group_of;     // by rank
  std::vector<uint32_t> parity;  // by group
  size_t max_on_one_node = 0;    // of one group's members
  size_t nodes_survived = SIZE_MAX;
  double storage = 0;  // parity over data, if all ranks have as much
};

}  // namespace sheaf::checkpoint
