// The parts of libsheaf_mpi that need no MPI: the header, the layout and the placement.
#include <xxhash.h>

#include <set>

#include "checkpoint/parity/header.h"
#include "checkpoint/parity/placement.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

using checkpoint::Header;

using checkpoint::parse_header;

Header example(uint32_t n, uint32_t m, uint64_t bytes) {
  Header header{77, 1000, 3, m, static_cast<uint32_t>(checkpoint::Layout::piece_for(n)), {}};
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
  text[8] = 4;
  reseal(&text, 24);
  EXPECT_TRUE(parse_header(text).is_newer);
  EXPECT_EQ(parse_header(text).version, 4U);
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
    const checkpoint::Layout layout = header->layout();
    ASSERT_TRUE(layout.m >= 1 && layout.m < layout.n && layout.n <= 256);
    ASSERT_TRUE(layout.piece >= 1 && layout.n * layout.piece <= 8 << 20);
    ASSERT_GE(header->total_bytes(), layout.largest / layout.k());
    std::set<uint32_t> ranks;
    for (const checkpoint::Member& member : header->members) ranks.insert(member.rank);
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
        const checkpoint::Layout layout = header.layout();
        EXPECT_LE(header.total_bytes(), bytes * m / (n - m) + (9 << 10));
        uint64_t pieces = 0;
        for (uint64_t round = 0; round < layout.rounds(); ++round) pieces += layout.piece_in(round);
        EXPECT_EQ(pieces * m, layout.parity_bytes());
        EXPECT_GE(pieces * layout.k(), bytes);
      }
    }
  }
}

using checkpoint::Placement;

std::vector<uint64_t> nodes_of(std::string_view letters) {
  return {letters.begin(), letters.end()};
}

TEST(ParityPlacement, NoLossOfSoManyNodesTakesMoreThanAGroupsParity) {
  Random random = seeded_random();
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    const uint32_t losses = between(random, 1, 3);
    const size_t group_size = round % 2 == 0 ? 0 : between(random, losses + 1, 12);
    std::vector<uint64_t> nodes(between(random, 4, 200));
    const size_t n_nodes = between(random, 1, 10);
    for (uint64_t& node : nodes)
      node = random() % between(random, round % 3 == 0 ? 1 : n_nodes, n_nodes);
    const std::optional<Placement> placement = Placement::choose(nodes, {losses, true}, group_size);
    if (!placement) continue;
    ++accepted;
    ASSERT_GE(placement->nodes_survived, losses);
    for (unsigned lost = 0; lost < 1U << n_nodes; ++lost) {
      if (__builtin_popcount(lost) != static_cast<int>(placement->nodes_survived)) continue;
      std::vector<size_t> lost_in(placement->parity.size());
      for (size_t rank = 0; rank < nodes.size(); ++rank)
        lost_in[placement->group_of[rank]] += lost >> nodes[rank] & 1;
      for (size_t group = 0; group < lost_in.size(); ++group)
        ASSERT_LE(lost_in[group], placement->parity[group]);
    }
  }
  EXPECT_GT(accepted, 500);
}

TEST(ParityPlacement, AnEvenLayoutCostsNoMoreThanItMust) {
  for (const size_t per_node : {1, 3, 128}) {
    for (const size_t n_nodes : {3, 4, 8, 13, 100}) {
      std::vector<uint64_t> nodes;
      while (nodes.size() < per_node * n_nodes) nodes.push_back(nodes.size() / per_node);
      const Placement placement = Placement::choose(nodes, {2, true}, 0).value();
      EXPECT_EQ(placement.max_on_one_node, 1U);
      EXPECT_LE(placement.storage, 2.0001 / static_cast<double>(std::min<size_t>(n_nodes, 8) - 2));
    }
  }
}

TEST(ParityPlacement, WhatCannotSurviveIsRefused) {
  EXPECT_FALSE(Placement::choose(nodes_of("aaaa"), {1, true}, 0));
  EXPECT_FALSE(Placement::choose(nodes_of("aabb"), {2, true}, 0));
  EXPECT_FALSE(Placement::choose(nodes_of("aabbccdd"), {1, true}, 8));
  EXPECT_EQ(Placement::choose(nodes_of("aaaab"), {1, true}, 0)->parity, std::vector<uint32_t>{4});
  EXPECT_EQ(Placement::choose(nodes_of("aaaa"), {3, false}, 0)->nodes_survived, 0U);
}

}  // namespace
}  // namespace sheaf::test
