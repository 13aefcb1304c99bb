// Which ranks form a group.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace sheaf::mpi {

struct Placement {
  // `nodes` has a number for each rank's node. Ranks are sorted by node and dealt round the groups,
  // which spreads every node as thinly as it can be.
  Placement(const std::vector<uint64_t>& nodes, size_t group_size)
      : n_groups(std::max<size_t>(nodes.size() / group_size, 1)), group_of(nodes.size()) {
    std::vector<size_t> ranks(nodes.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::stable_sort(ranks.begin(), ranks.end(),
                     [&](size_t a, size_t b) { return nodes[a] < nodes[b]; });
    for (size_t i = 0, on_node = 0; i < ranks.size(); ++i) {
      on_node = i > 0 && nodes[ranks[i]] == nodes[ranks[i - 1]] ? on_node + 1 : 1;
      most_on_one_node = std::max(most_on_one_node, (on_node + n_groups - 1) / n_groups);
      group_of[ranks[i]] = static_cast<int>(i % n_groups);
    }
  }

  size_t n_groups;
  std::vector<int> group_of;
  size_t most_on_one_node = 0;  // of one group's members
};

}  // namespace sheaf::mpi
