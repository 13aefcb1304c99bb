#include "placement.h"

#include <sheaf/sheaf.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace sheaf::checkpoint {
namespace {

constexpr size_t kUsualGroupSize = 8;
// For each node that may be lost, a rank stores at most so many times its data.
constexpr size_t kMaxStorage = 8;

// The ranks of each node, the fullest node first.
std::vector<std::vector<int>> sort_by_node(const std::vector<uint64_t>& nodes) {
  std::map<uint64_t, size_t> index;
  std::vector<std::vector<int>> by_node;
  for (size_t rank = 0; rank < nodes.size(); ++rank) {
    if (index.emplace(nodes[rank], by_node.size()).second) by_node.emplace_back();
    by_node[index[nodes[rank]]].push_back(static_cast<int>(rank));
  }
  std::stable_sort(by_node.begin(), by_node.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return by_node;
}

// Dealing the ranks round the groups spreads every node as thinly as it can be.
std::optional<Placement> deal(const std::vector<std::vector<int>>& by_node, size_t n_ranks,
                              Tolerance asked, size_t n_groups) {
  Placement placement{std::vector<int>(n_ranks), {}};
  std::vector<std::vector<uint64_t>> groups(n_groups);
  for (size_t node = 0, dealt = 0; node < by_node.size(); ++node) {
    for (const int rank : by_node[node]) {
      placement.group_of[rank] = static_cast<int>(dealt % n_groups);
      groups[dealt++ % n_groups].push_back(node);
    }
  }
  for (const std::vector<uint64_t>& members : groups) {
    const Spread spread(members);
    const size_t n = members.size();
    const size_t m = asked.of_nodes ? spread.members_on_fullest(asked.losses) : asked.losses;
    if (m >= n || n > SHEAF_MAX_SHARDS || m > kMaxStorage * asked.losses * (n - m))
      return std::nullopt;
    placement.parity.push_back(m);
    placement.max_on_one_node = std::max(placement.max_on_one_node, spread.members_on_fullest(1));
    placement.nodes_survived = std::min(placement.nodes_survived, spread.nodes_survived(m));
    placement.storage += static_cast<double>(n * m) / static_cast<double>((n - m) * n_ranks);
  }
  return placement;
}

}  // namespace

Spread::Spread(const std::vector<uint64_t>& nodes) {
  for (const std::vector<int>& members : sort_by_node(nodes)) members_.push_back(members.size());
}

size_t Spread::members_on_fullest(size_t nodes) const {
  return std::accumulate(members_.data(), members_.data() + std::min(nodes, n_nodes()), size_t{0});
}

size_t Spread::nodes_survived(size_t parity) const {
  size_t nodes = 0;
  while (nodes < n_nodes() && members_on_fullest(nodes + 1) <= parity) ++nodes;
  return nodes;
}

std::optional<Placement> Placement::choose(const std::vector<uint64_t>& nodes, Tolerance asked,
                                           size_t group_size) {
  const std::vector<std::vector<int>> by_node = sort_by_node(nodes);
  const size_t fullest = by_node.front().size();
  const size_t usual = std::clamp<size_t>(size_t{2} * asked.losses, kUsualGroupSize, kMaxGroupSize);
  size_t n_groups = std::max<size_t>(nodes.size() / (group_size != 0 ? group_size : usual), 1);
  if (!asked.of_nodes) return deal(by_node, nodes.size(), asked, n_groups);
  if (group_size != 0)
    return n_groups >= fullest ? deal(by_node, nodes.size(), asked, n_groups) : std::nullopt;

  // With a multiple, the first ranks of the nodes meet in groups, and so do the second: their data
  // is often alike in size. Where the other nodes have too few ranks for that, fewer groups each
  // take several ranks of a node, and more parity.
  std::optional<Placement> placement;
  for (n_groups = std::max(n_groups / fullest, size_t{1}) * fullest; !placement && n_groups > 0;)
    placement = deal(by_node, nodes.size(), asked, n_groups--);
  return placement;
}

}  // namespace sheaf::checkpoint
