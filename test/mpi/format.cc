// The parts of libsheaf_mpi that need no MPI: the header, the layout and the placement.
#include <xxhash.h>

#include <map>
#include <set>

#include "mpi/header.h"
#include "mpi/placement.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

using mpi::Header;

using mpi::parse_header;

Header example(uint32_t n, uint32_t m, uint64_t bytes) {
  Header header{77, 1000, 3, m, static_cast<uint32_t>(mpi::Layout::piece_for(n)), {}};
  for (uint32_t i = 0; i < n; ++i) header.members.push_back({3 * i, 0644, bytes, i + 10, i + 20});
  return header;
}

void reseal(std::string* text, size_t bytes) {
  const uint64_t checksum = XXH3_64bits(text->data(), bytes - 8);
  text->replace(bytes - 8, 8, reinterpret_cast<const char*>(&checksum), 8);
}

TEST(ParityHeader, EveryFlippedBitAndEveryCutIsDamage) {
  const std::string sound = example(3, 1, 1234).encode();
  ASSERT_EQ(parse_header(sound + "parity").header->encode(), sound);
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string text = sound;
    text[bit / 8] = static_cast<char>(text[bit / 8] ^ 1 << bit % 8);
    EXPECT_FALSE(parse_header(text).header || parse_header(text).is_newer) << bit;
    EXPECT_FALSE(parse_header(sound.substr(0, bit / 8)).header);
  }
}

TEST(ParityHeader, ANewerVersionIsToldFromDamage) {
  std::string text = example(3, 1, 1234).encode();
  text[8] = 3;
  reseal(&text, 24);
  EXPECT_TRUE(parse_header(text).is_newer);
  EXPECT_EQ(parse_header(text).version, 3U);
}

// Most are sealed again, so that they get past the checksum.
TEST(ParityHeader, NoMutationAsksForMuchMemoryOrLeavesItsGroup) {
  Random random = seeded_random();
  int accepted = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string text =
        example(round % 100 == 0 ? 255 : between(random, 2, 9), 1, random() >> 20).encode();
    const size_t bytes = text.size();
    for (size_t changes = between(random, 1, 4); changes > 0; --changes) {
      const size_t at = between(random, 0, round % 2 == 0 ? 63 : bytes - 1);
      const char value =
          static_cast<char>(std::array<uint64_t, 3>{0, 0xFF, random()}[random() % 3]);
      for (size_t i = at, end = std::min(bytes, at + between(random, 1, 8)); i < end; ++i)
        text[i] = value;
    }
    if (round % 8 != 0) reseal(&text, bytes);
    // A copy of just that size, so that a sanitizer sees any read beyond it.
    const std::vector<char> exact(text.begin(),
                                  text.end() - (round % 16 == 1 ? between(random, 0, bytes) : 0));
    const auto header = parse_header({exact.data(), exact.size()}).header;
    if (!header) continue;
    ++accepted;
    const mpi::Layout layout = header->layout();
    ASSERT_TRUE(layout.m >= 1 && layout.m < layout.n && layout.n <= 256);
    ASSERT_TRUE(layout.piece >= 1 && layout.n * layout.piece <= 8 << 20);
    ASSERT_GE(header->total_bytes(), layout.largest / layout.k());
    std::set<uint32_t> ranks;
    for (const mpi::Member& member : header->members) ranks.insert(member.rank);
    ASSERT_TRUE(ranks.size() == layout.n && *ranks.rbegin() < header->job_size &&
                ranks.count(header->rank) == 1);
  }
  EXPECT_GT(accepted, 5000);
}

TEST(ParityLayout, StoresLittleMoreThanItMust) {
  for (const uint32_t n : {2, 6, 8, 15, 255}) {
    for (const uint32_t m : {1U, n / 2, n - 1}) {
      for (const uint64_t bytes : {0ULL, 1ULL, 1'000'003ULL, 5ULL << 32}) {
        const Header header = example(n, m, bytes);
        const mpi::Layout layout = header.layout();
        EXPECT_LE(header.total_bytes(), bytes * m / (n - m) + (9 << 10));
        uint64_t pieces = 0;
        for (uint64_t round = 0; round < layout.rounds(); ++round) pieces += layout.piece_in(round);
        EXPECT_EQ(pieces * m, layout.parity_bytes());
        EXPECT_GE(pieces * layout.k(), bytes);
      }
    }
  }
}

TEST(ParityPlacement, NodesAreSpreadAsThinlyAsTheyCanBe) {
  Random random = seeded_random();
  for (int round = 0; round < 300; ++round) {
    const size_t group_size = between(random, 2, 12);
    std::vector<uint64_t> nodes(between(random, 2, 200));
    const size_t n_nodes = between(random, 1, 40);
    std::map<uint64_t, size_t> on_node;
    for (uint64_t& node : nodes) ++on_node[node = random() % n_nodes];
    const mpi::Placement placement(nodes, group_size);
    std::map<int, std::multiset<uint64_t>> groups;
    for (size_t rank = 0; rank < nodes.size(); ++rank)
      groups[placement.group_of[rank]].insert(nodes[rank]);
    ASSERT_EQ(groups.size(), placement.n_groups);
    size_t most = 0;
    for (const auto& [index, members] : groups) {
      ASSERT_GE(members.size(), std::min(group_size, nodes.size()));
      ASSERT_LT(members.size(), 2 * group_size);
      for (const uint64_t node : members) {
        ASSERT_LE(members.count(node), (on_node[node] + groups.size() - 1) / groups.size());
        most = std::max(most, members.count(node));
      }
    }
    ASSERT_EQ(placement.most_on_one_node, most);
  }
}

}  // namespace
}  // namespace sheaf::test
