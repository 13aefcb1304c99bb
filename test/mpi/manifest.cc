// The list of what a folder holds.
#include "tools/checkpoint/manifest.h"

#include "collective/stored_bytes.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

using checkpoint::Kind;
using checkpoint::Manifest;
using checkpoint::ManifestBuilder;

struct Item {
  size_t depth;
  Kind kind;
  std::string name;
};

std::shared_ptr<Manifest> manifest_of(const std::vector<Item>& items) {
  ManifestBuilder builder;
  builder.add(0, Kind::kFolder, 0750, "");
  for (const Item& item : items) builder.add(item.depth, item.kind, 06755, item.name, 5, "/etc");
  return builder.finish();
}

// By docs/parity-format.md alone.
TEST(Manifest, TheBytesAreAsDocumented) {
  using namespace std::string_literals;
  const auto manifest =
      manifest_of({{1, Kind::kFolder, "a"}, {2, Kind::kFile, "b"}, {1, Kind::kLink, "c"}});
  manifest->set_checksums([](size_t) { return 0x0102; });
  std::string wanted = "\100\0\0\0\0\0\0\0"s + "d\0\0\xE8\1\0"s + "d\1\0\xED\5a\0"s +
                       "f\2\0\xED\1\5\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0b\0"s + "l\1\0\0\0c\0/etc\0"s;
  mpi::seal(&wanted);
  EXPECT_EQ(manifest->encoded(), wanted);
  EXPECT_EQ(manifest->path_of(2), "a/b");
  EXPECT_EQ(manifest->stream_bytes(), 64U + 5);
}

TEST(Manifest, NoEntryCanLieOutsideTheFolder) {
  for (const std::string& name :
       std::vector<std::string>{"..", ".", "", "/etc", "a/b", "../a", std::string(256, 'x')})
    EXPECT_FALSE(manifest_of({{1, Kind::kFile, name}})) << name;
  EXPECT_TRUE(manifest_of({{1, Kind::kFile, "..."}, {1, Kind::kFile, std::string(255, 'x')}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kLink, "a"}, {2, Kind::kFile, "passwd"}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kLink, "a"}, {1, Kind::kFolder, "a"}}));
  EXPECT_FALSE(
      manifest_of({{1, Kind::kLink, "a"}, {1, Kind::kFile, "b"}, {1, Kind::kFolder, "a"}}));
  EXPECT_FALSE(manifest_of({{0, Kind::kFolder, "beside"}}));
  EXPECT_FALSE(manifest_of({{2, Kind::kFile, "orphan"}}));
}

TEST(Manifest, EveryFlippedBitAndEveryCutIsDamage) {
  const std::string sound = manifest_of({{1, Kind::kFile, "a"}, {1, Kind::kLink, "b"}})->encoded();
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string text = sound;
    text[bit / 8] = static_cast<char>(text[bit / 8] ^ 1 << bit % 8);
    EXPECT_FALSE(Manifest::parse(text) || Manifest::parse(sound.substr(0, bit / 8))) << bit;
  }
}

TEST(Manifest, TheLimitsAreExact) {
  std::vector<Item> deep, wide;
  while (deep.size() < 256) deep.push_back({deep.size() + 1, Kind::kFolder, "a"});
  while (wide.size() < 1'000'000)
    wide.push_back({1, Kind::kFolder, std::to_string(1'000'000 + wide.size())});
  EXPECT_TRUE(manifest_of(deep) && manifest_of(wide));
  deep.push_back({257, Kind::kFile, "a"});
  wide.push_back({1, Kind::kFile, "a"});
  EXPECT_FALSE(manifest_of(deep) || manifest_of(wide));
}

TEST(Manifest, SizesCannotWrap) {
  ManifestBuilder builder;
  builder.add(0, Kind::kFolder, 0700, "");
  builder.add(1, Kind::kFile, 0600, "a", UINT64_MAX - 9);
  EXPECT_FALSE(builder.finish());
}

}  // namespace
}  // namespace sheaf::test
